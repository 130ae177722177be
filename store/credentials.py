"""API keys, sign-in links and browser sessions. Only a hash of each token is kept."""

from datetime import datetime
from typing import Literal

from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column

CredentialKind = Literal["key", "link", "session"]


class Credential(Row, table=True):
    hash: str = column(Text, primary_key=True)
    kind: CredentialKind = column(Text)
    actor: str = column(Text)
    permissions: list[str] = column(Json)
    roles: list[str] = column(Json)
    person: str | None = column(Text)
    created_at: datetime = column(Instant)
    expires_at: datetime | None = column(Instant)


def held_by(reader: Reader, actor: str) -> list[Credential]:
    return reader.rows(Credential, Credential.c.actor == actor)
