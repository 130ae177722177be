"""Packages: their files, what they own, and the repositories that they follow."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.overflow import Compressed
from wakeful.store.rows import Instant, Json, Row, Text, column
from wakeful.store.transaction import Transaction


class Package(Row, table=True):
    """A version is named by a digest of its files."""

    name: str = column(Text, primary_key=True)
    running: str | None = column(Text, default=None)
    """The last good version."""
    latest: str | None = column(Text, default=None)
    """The version that is running, unless it has faults."""
    faults: list[list[Any]] = column(Json)
    past: list[str] = column(Json)
    """The versions that have lately been the latest, by which a stale copy is known."""
    copies: dict[str, list[str]] = column(Json)
    """By each home that has it as a folder: the version there, and the name of the home's node."""


class Bundle(Row, table=True):
    """The files of a package's running or latest version."""

    key: str = column(Text, primary_key=True)
    package: str = column(Text)
    archive: bytes = column(Compressed)


def bundle_key(package: str, version: str) -> str:
    return f"{package}/{version}"


def keep_bundles(transaction: Transaction, package: str, versions: Iterable[str]) -> None:
    """Delete those of its other versions."""
    kept = [bundle_key(package, each) for each in versions]
    transaction.delete_where(Bundle, Bundle.c.package == package, Bundle.c.key.not_in(kept))


class Claim(Row, table=True):
    """An agent, ingress, topic or collection that a package declared, as it was last applied."""

    key: str = column(Text, primary_key=True)
    """`noun/name`."""
    package: str = column(Text)
    document: dict[str, Any] = column(Json)
    applied_at: datetime = column(Instant)


class ShelvedSecret(Row, table=True):
    """The secret of an ingress that left with its package, kept for its return."""

    key: str = column(Text, primary_key=True)
    sealed: bytes = column(sa.LargeBinary)


class Repository(Row, table=True):
    package: str = column(Text, primary_key=True)
    sealed_url: bytes = column(sa.LargeBinary)
    """It may hold a password."""
    ref: str | None = column(Text)
    revision: str = column(Text)
    fetched_at: datetime = column(Instant)
    tried_at: datetime = column(Instant)
    error: str | None = column(Text, default=None)
