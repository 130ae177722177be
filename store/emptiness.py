"""Refusing a database that is somebody's already."""

from contextlib import closing

import sqlalchemy as sa

from wakeful.store.databases import open_database
from wakeful.store.errors import CannotOpen

_TABLES = sa.text("SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema() ORDER BY 1")


def require_empty(connection: sa.Connection) -> None:
    if found := connection.scalars(_TABLES).all():
        raise CannotOpen(f'The database is not empty: it has a table "{found[0]}". Make a new database.')


def require_empty_at(url: str) -> None:
    with closing(open_database(url)) as database, database.reading() as connection:
        require_empty(connection)
