"""Backing up and restoring with the real commands, in this process."""

from contextlib import ExitStack, contextmanager

import pytest
import sqlalchemy as sa

from support import postgres
from support.servers import InProcess
from wakeful.engine.doors.cli import commands
from wakeful.store import layouts


def run(*arguments):
    commands([str(each) for each in arguments], result_action="return_value")


def refusal(*arguments):
    with pytest.raises(SystemExit) as ending:
        run(*arguments)
    return str(ending.value)


def flags(home, database_url=None):
    return "--home", home, *(["--database-url", database_url] if database_url else [])


def back_up(server, file):
    (server.home / "server.url").write_text(server.url)
    run("backup", file, *flags(server.home, server.settings["database_url"]))
    return file


@contextmanager
def empty_database(wanted):
    """A PostgreSQL URL, or None for DuckDB."""
    if wanted and not postgres.SERVER:
        pytest.skip(postgres.HOW_TO_GET_ONE)
    with ExitStack() as stack:
        yield stack.enter_context(postgres.new_database()) if wanted else None


@contextmanager
def serving(home, database_url, now):
    server = InProcess(home, database_url)
    server.clock.now = now
    try:
        yield server.start()
    finally:
        server.stop()


def contents(store):
    """Every lasting row, as the code reads it."""
    with store.reading() as reader:
        return {
            table.name: reader.execute(sa.select(table).order_by(*table.primary_key))
            for table in layouts.lasting_tables()
        }
