"""Watched folders, and each file as it was last seen."""

from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column, digest
from wakeful.store.transaction import Key, Transaction


class Stamp(NamedTuple):
    """What tells one version of a file from the next."""

    size: int
    modified_ns: int


class Folder(Row, table=True):
    name: str = column(Text, primary_key=True)
    document: dict[str, Any] = column(Json)
    device: str = column(Text)
    """The file system that it was last seen on, which tells an unmounted folder from an emptied one."""
    saved_at: datetime = column(Instant)


class SeenFile(Row, table=True):
    key: str = column(Text, primary_key=True)
    folder: str = column(Text)
    path: str = column(Text)
    size: int = column(sa.BigInteger)
    modified_ns: int = column(sa.BigInteger)


def seen(reader: Reader) -> defaultdict[str, dict[str, Stamp]]:
    """By folder, and then by path."""
    found: defaultdict[str, dict[str, Stamp]] = defaultdict(dict)
    columns = SeenFile.c
    for folder, path, *stamp in reader.execute(
        sa.select(columns.folder, columns.path, columns.size, columns.modified_ns)
    ):
        found[folder][path] = Stamp(*stamp)
    return found


def see(transaction: Transaction, folder: str, stamps: dict[str, Stamp | None]) -> None:
    """Record how these files are now. None is a file that has gone."""
    keys = {path: _key(folder, path) for path in stamps}
    transaction.load(Key(SeenFile, key) for key in keys.values())
    gone = []
    for path, stamp in stamps.items():
        row = transaction.get(SeenFile, keys[path])
        if row and stamp:
            row.size, row.modified_ns = stamp
        elif row:
            gone.append(row)
        elif stamp:
            transaction.add(_row(folder, path, stamp))
    transaction.delete(*gone)


def see_only(transaction: Transaction, folder: str, stamps: dict[str, Stamp]) -> None:
    transaction.delete_where(SeenFile, SeenFile.c.folder == folder)
    for path, stamp in stamps.items():
        transaction.add(_row(folder, path, stamp))


def _key(folder: str, path: str) -> str:
    return digest("file", folder, path)


def _row(folder: str, path: str, stamp: Stamp) -> SeenFile:
    return SeenFile(key=_key(folder, path), folder=folder, path=path, size=stamp.size, modified_ns=stamp.modified_ns)
