"""People, the roles that they have, and the provider that says who they are."""

from datetime import datetime

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column


class Person(Row, table=True):
    email: str = column(Text, primary_key=True)
    roles: list[str] = column(Json)
    """Those given by name. Their groups may give more."""
    groups: list[str] = column(Json)
    """As the provider last told them."""
    subject: str | None = column(Text, default=None)
    """Who they are to the provider, once it has signed them in."""
    vouched_at: datetime | None = column(Instant, default=None)
    """When it last did."""
    invited_by: str | None = column(Text)
    created_at: datetime = column(Instant)
    signed_in_at: datetime | None = column(Instant, default=None)


class Role(Row, table=True):
    name: str = column(Text, primary_key=True)
    about: str = column(Text)
    permissions: list[str] = column(Json)


class InvitedGroup(Row, table=True):
    name: str = column(Text, primary_key=True)
    roles: list[str] = column(Json)
    updated_at: datetime = column(Instant)


class Provider(Row, table=True):
    """There is at most one."""

    issuer: str = column(Text, primary_key=True)
    title: str = column(Text)
    client_id: str = column(Text)
    sealed_secret: bytes = column(sa.LargeBinary)
    scopes: list[str] = column(Json)
    groups_claim: str = column(Text)
    updated_at: datetime = column(Instant)
