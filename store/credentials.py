"""Owner tokens, API keys, sign-in links, invitations and browser sessions. Only a hash of each token is kept."""

from datetime import datetime
from typing import Literal

from wakeful.store.rows import Instant, Json, Row, Text, column

CredentialKind = Literal["owner", "key", "link", "invitation", "session"]


class Credential(Row, table=True):
    hash: str = column(Text, primary_key=True)
    kind: CredentialKind = column(Text)
    actor: str = column(Text)
    """Whom it lets in: `owner`, `person:EMAIL` or `key:NAME`."""
    parent: str | None = column(Text, default=None)
    """The key that made it, and that it ends with."""
    person: str | None = column(Text, default=None)
    account: str | None = column(Text, default=None)
    """A key is a person's or an account's, and holds no more than they do."""
    permissions: list[str] | None = column(Json, default=None)
    """What a key is narrowed to. Null is all that its account holds."""
    roles: list[str] | None = column(Json, default=None)
    browser: str | None = column(Text, default=None)
    """What holds it: a browser, as it named itself, or the file of an owner token."""
    created_at: datetime = column(Instant)
    expires_at: datetime | None = column(Instant)
    used_at: datetime | None = column(Instant, default=None)
