"""Watched folders, and each file as it was last seen."""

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
    version: str = column(Text)
    """New at each saving, so that a look begun before it cannot write."""
    saved_at: datetime = column(Instant)
    seen_as: dict[str, Any] | None = column(Json, default=None)
    """The document that its seen files were taken under. None until some node has read it."""
    devices: dict[str, str] = column(Json)
    """By home, the file system that it was last seen on, which tells an unmounted folder from an emptied one."""
    conditions: dict[str, list[Any]] = column(Json)
    """By node, the state and the error that it found. While one node watches, there is only that node's."""
    files: int = 0
    settling: int = 0
    scanned_at: datetime | None = column(Instant, default=None)


class SeenFile(Row, table=True):
    key: str = column(Text, primary_key=True)
    folder: str = column(Text)
    path: str = column(Text)
    size: int = column(sa.BigInteger)
    modified_ns: int = column(sa.BigInteger)


def seen(reader: Reader, folder: str) -> dict[str, Stamp]:
    """By path."""
    query = sa.select(SeenFile.c.path, SeenFile.c.size, SeenFile.c.modified_ns).where(SeenFile.c.folder == folder)
    return {path: Stamp(*stamp) for path, *stamp in reader.execute(query)}


def see(transaction: Transaction, folder: str, stamps: dict[str, Stamp | None]) -> dict[str, Stamp]:
    """Record how these files are now, and give how they were. None is a file that has gone."""
    keys = {path: _key(folder, path) for path in stamps}
    transaction.load(Key(SeenFile, key) for key in keys.values())
    gone, before = [], {}
    for path, stamp in stamps.items():
        row = transaction.get(SeenFile, keys[path])
        if row:
            before[path] = Stamp(row.size, row.modified_ns)
        if row and stamp:
            row.size, row.modified_ns = stamp
        elif row:
            gone.append(row)
        elif stamp:
            transaction.add(_row(folder, path, stamp))
    transaction.delete(*gone)
    return before


def see_only(transaction: Transaction, folder: str, stamps: dict[str, Stamp]) -> None:
    transaction.delete_where(SeenFile, SeenFile.c.folder == folder)
    for path, stamp in stamps.items():
        transaction.add(_row(folder, path, stamp))


def _key(folder: str, path: str) -> str:
    return digest("file", folder, path)


def _row(folder: str, path: str, stamp: Stamp) -> SeenFile:
    return SeenFile(key=_key(folder, path), folder=folder, path=path, size=stamp.size, modified_ns=stamp.modified_ns)
