"""What a database says of itself, for `wakeful doctor`. Nothing here writes or migrates."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from wakeful.store import layouts
from wakeful.store.backups import saving
from wakeful.store.databases import open_database
from wakeful.store.errors import CannotOpen
from wakeful.store.reader import Reader

_FOR_DURABILITY = ("fsync", "synchronous_commit", "full_page_writes")
_SETTINGS = sa.table("pg_settings", sa.column("name"), sa.column("setting"))


@contextmanager
def looking_at(location: Path | str) -> Iterator[Reader]:
    try:
        with closing(open_database(location)) as database, database.reading() as connection:
            yield Reader(database, connection)
    except sa.exc.DBAPIError as error:
        raise CannotOpen(f"The store cannot be read: {error.orig}") from None


def holds_secrets(reader: Reader) -> bool:
    return saving.has_secrets(reader.connection, layouts.recorded(reader.connection))


def safeguards_off(postgres: Reader) -> list[str]:
    """The settings that are off, and without which a power cut can lose what was committed."""
    off = sa.select(_SETTINGS.c.name).where(_SETTINGS.c.name.in_(_FOR_DURABILITY), _SETTINGS.c.setting == "off")
    return sorted(name for (name,) in postgres.execute(off))


def is_read_only(postgres: Reader) -> bool:
    return bool(postgres.execute(sa.select(sa.func.current_setting("transaction_read_only")))[0][0] == "on")


def time_by(postgres: Reader) -> datetime:
    now: datetime = postgres.execute(sa.select(sa.func.clock_timestamp()))[0][0]
    return now.astimezone(UTC)
