"""`wakeful backup` and `wakeful restore`."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wakeful.engine import home as homes
from wakeful.engine.backups.files import cause_of, whole_or_not_at_all
from wakeful.engine.doors.cli.common import Home, Token, Url, commands
from wakeful.engine.doors.client import CallFailed, Client
from wakeful.engine.refusals import CannotStart
from wakeful.store.errors import CannotOpen, StoreUnavailable

DatabaseUrl = Annotated[str | None, Parameter(env_var="WAKEFUL_DATABASE_URL")]


@commands.command
def backup(
    file: Path, /, *, home: Home = None, database_url: DatabaseUrl = None, url: Url = None, token: Token = None
) -> None:
    """Write the store and the packages to one file, whether the server is running or stopped.

    Parameters
    ----------
    file
        Where to write it. An earlier backup there is replaced.
    database_url
        The PostgreSQL database of a server that is stopped.
    """
    files = homes.Home(home or homes.DEFAULT_HOME)
    with _failing_as("No backup was written."):
        _require_replaceable(file)
        if url or not files.path.is_dir():
            key = _from_a_server(Client(home, url, token), file)
        else:
            try:
                claim = files.claim()
            except CannotStart:
                key = _from_a_server(Client(home, url, token), file)
            else:
                with claim:
                    key = _from_the_store(files, database_url, file)
    print(f"Backed up to {file} ({file.stat().st_size:,} bytes). Keep it private: it holds all your data.")
    print(
        f"The key to its secrets is not in it. Keep a copy of {key} somewhere else, or a restore must go without them."
    )


@commands.command
def restore(
    file: Path,
    /,
    *,
    home: Home = None,
    database_url: DatabaseUrl = None,
    key_file: Path | None = None,
    without_secrets: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Restore a backup into an empty home, or an empty PostgreSQL database. The server then starts paused.

    Parameters
    ----------
    file
        What `wakeful backup` wrote, from either database.
    database_url
        A postgresql:// URL. Default: a DuckDB file in the home.
    key_file
        The original's secret.key. Default: WAKEFUL_SECRET_KEY, or the key in this home or in the original's.
    without_secrets
        If the key is lost: leave out all that needs it.
    """
    from wakeful.engine.backups import restoring

    files = homes.Home(home or homes.DEFAULT_HOME)
    target = restoring.Target(files, database_url or None, os.environ.get("WAKEFUL_SECRET_KEY"))
    with _failing_as("Nothing was restored."):
        manifest, dropped, kept = restoring.restore(file, target, key_file, without_secrets=without_secrets)
    rows = sum(each.rows for each in manifest.tables.values())
    print(f"Restored {rows:,} rows as they were at {manifest.taken_at.isoformat(timespec='seconds')}.")
    if dropped:
        print("These needed the key and were left out. Set them up again:", *dropped, sep="\n  ")
    if kept:
        print("The home had these packages already, and keeps its own:", *kept, sep="\n  ")
    flags = f"--home {shlex.quote(str(files.path))}{' --database-url URL' if database_url else ''}"
    print(f"Start it with `wakeful serve {flags}`. It starts paused: stop the original before you resume.")


@contextmanager
def _failing_as(outcome: str) -> Iterator[None]:
    try:
        yield
    except (CallFailed, CannotOpen, CannotStart, StoreUnavailable, OSError) as error:
        sys.exit(f"{outcome} {cause_of(error)}")


def _require_replaceable(file: Path) -> None:
    """A slip of the hand must not write over a store, a key or a spreadsheet."""
    from wakeful.store.backups.archive import is_a_backup

    if not file.parent.is_dir():
        raise CannotOpen(f"There is no folder {file.parent}.")
    if file.exists() and not (file.is_file() and (file.stat().st_size == 0 or is_a_backup(file))):
        raise CannotOpen(f"{file} is there already, and is not a backup. Name another file.")


def _from_a_server(client: Client, file: Path) -> str:
    """Gives where the key is."""
    with whole_or_not_at_all(file) as draft:
        taken = client.post("backup/create", b"{}")
        client.download(taken["download"], draft)
        if draft.tell() != taken["bytes"]:
            raise CallFailed("The download was cut short.")
    return str(taken["key"])


def _from_the_store(home: homes.Home, database_url: str | None, file: Path) -> str:
    from wakeful.engine.backups import taking

    if not (database_url or home.store.exists()):
        raise CannotOpen(f"{home.path} has no store. Name the server's --home, or its --database-url.")
    taking.of_a_stopped_server(home, database_url or home.store, file)
    print(f"No server is running in {home.path}, so this read {'the database' if database_url else home.store.name}.")
    in_a_file = home.secret_key.exists() and not os.environ.get("WAKEFUL_SECRET_KEY")
    return str(home.secret_key) if in_a_file else "WAKEFUL_SECRET_KEY"
