"""Notes, by domain and key, and every version of each."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from wakeful.store import paging
from wakeful.store.q import Compiler, parse
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Row, Text, column, digest, postgres_index, serial


class Note(Row, table=True):
    __table_args__ = (postgres_index("note_by_domain", "domain", "id"),)

    id: int = serial()
    address: str = column(Text, unique=True)
    domain: str = column(Text)
    key: str = column(Text)
    text: str = column(Text)
    """Empty once it is deleted. The row stays, so that no version number is used twice."""
    version: int
    updated_at: datetime = column(Instant)
    updated_by: str = column(Text)


class Revision(Row, table=True):
    """One version of a note. It never changes."""

    __table_args__ = (
        postgres_index("revision_by_domain", "domain", "id"),
        postgres_index("revision_by_key", "domain", "key", "id"),
    )

    id: int = serial()
    note: int = column(sa.BigInteger)
    domain: str = column(Text)
    key: str = column(Text)
    version: int
    text: str | None = column(Text, default=None)
    """None is a deletion."""
    time: datetime = column(Instant)
    actor: str = column(Text)
    task: int | None = column(sa.BigInteger, default=None)


_IS_THERE = Note.c.text != ""


def address_of(domain: str, key: str) -> str:
    return digest("note", domain, key)


def find(reader: Reader, domain: str, key: str) -> Note | None:
    """The note's row, even if it is deleted."""
    return reader.get(Note, address_of(domain, key), by="address")


def in_order(reader: Reader, ids: Sequence[int]) -> list[Note]:
    found = {note.id: note for note in reader.rows(Note, Note.c.id.in_(ids), _IS_THERE)} if ids else {}
    return [found[each] for each in ids if each in found]


def page(reader: Reader, domain: str, fields: Sequence[str], asked: paging.Asked) -> paging.Found[Note]:
    compiler = Compiler(reader.database, {name: Note.c[name] for name in fields})
    where = [compiler.condition(term) for term in parse(asked.q)]
    return paging.page_where(reader, Note, [Note.c.domain == domain, _IS_THERE, *where], asked)


def counts(reader: Reader, notes: Collection[int] | None = None) -> dict[str, int]:
    """How many notes there are in each domain that has ever had one, or only in the domains of these notes."""
    query = sa.select(Note.c.domain, sa.func.count().filter(_IS_THERE)).group_by(Note.c.domain)
    if notes is not None:
        query = query.where(Note.c.domain.in_(sa.select(Note.c.domain).where(Note.c.id.in_(notes)).correlate(None)))
    return dict(reader.execute(query))


def revisions_after(reader: Reader, last: int, limit: int) -> list[Revision]:
    return reader.rows(Revision, Revision.c.id > last, limit=limit)
