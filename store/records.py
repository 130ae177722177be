"""Collections, and the user's records in them."""

from collections.abc import Iterator, Set
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from wakeful.store import paging
from wakeful.store.counting import Counted
from wakeful.store.q import Compiler, parse
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column, digest, postgres_index, serial
from wakeful.store.transaction import KEYS_A_STATEMENT, Transaction


class Collection(Row, table=True):
    name: str = column(Text, primary_key=True)
    description: str = column(Text, default="")
    json_schema: dict[str, Any] | None = column(Json, default=None)
    created_at: datetime = column(Instant)


class Record(Row, table=True):
    __table_args__ = (postgres_index("record_by_collection", "collection", "id"),)

    id: int = serial()
    key: str = column(Text, unique=True)
    collection: str = column(Text)
    name: str = column(Text)
    """The id that users know it by."""
    data: dict[str, Any] = column(Json)
    version: int = 1
    updated_at: datetime = column(Instant)
    updated_by: str = column(Text)


Documents = Iterator[tuple[str, dict[str, Any]]]
Versions = dict[str, tuple[int, int]]
"""For each id, a value that differs once the record is changed, or deleted and made again."""

_OWN_FIELDS = {
    "id": Record.c.name,
    "_version": Record.c.version,
    "_updated_at": Record.c.updated_at,
    "_updated_by": Record.c.updated_by,
}
COUNTED = Counted(Record.c.collection, _OWN_FIELDS, rest=Record.c.data)


def key_of(collection: str, name: str) -> str:
    return digest("record", collection, name)


def find(reader: Reader, collection: str, name: str) -> Record | None:
    return reader.get(Record, key_of(collection, name), by="key")


def newest(reader: Reader, collection: str, limit: int) -> list[Record]:
    return reader.rows(Record, Record.c.collection == collection, newest_first=True, limit=limit)


def named(reader: Reader, collection: str, names: Set[str]) -> list[Record]:
    """The records with these ids, oldest first."""
    return [each for each in reader.rows(Record, _among(collection, names)) if each.name in names] if names else []


def data_of(reader: Reader, collection: str, names: Set[str]) -> Documents:
    """Those records' ids and data. They are read at once, and each is decoded only when it is reached."""
    query = sa.select(Record.c.name, sa.cast(Record.c.data, sa.String)).where(_among(collection, names))
    found = reader.execute(query.order_by(Record.c.id)) if names else ()
    return ((name, from_json(json)) for name, json in found if name in names)


def _among(collection: str, names: Set[str]) -> sa.ColumnElement[bool]:
    """At least the records with these ids: past a few, reading the whole collection is quicker."""
    if len(names) > KEYS_A_STATEMENT:
        return Record.c.collection == collection
    return Record.c.key.in_([key_of(collection, name) for name in names])


def versions(reader: Reader, collection: str, names: Set[str] | None = None) -> Versions:
    """Of at least the records with these ids, or else of all."""
    wanted = Record.c.collection == collection if names is None else _among(collection, names)
    query = sa.select(Record.c.name, Record.c.id, Record.c.version).where(wanted)
    return {name: (row, version) for name, row, version in reader.execute(query)}


def page(reader: Reader, collection: str, asked: paging.Asked) -> paging.Found[Record]:
    """A page of a collection. In `q`, any name but the record's own four is a field of its data."""
    compiler = Compiler(reader.database, _OWN_FIELDS, rest=Record.c.data)
    where = [compiler.condition(term) for term in parse(asked.q)]
    return paging.page_where(reader, Record, [Record.c.collection == collection, *where], asked)


def counts(reader: Reader) -> dict[str, int]:
    return dict(reader.execute(sa.select(Record.c.collection, sa.func.count()).group_by(Record.c.collection)))


def delete_all(transaction: Transaction, collection: str) -> None:
    transaction.delete_where(Record, Record.c.collection == collection)
