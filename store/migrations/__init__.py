"""Bringing a store up to this release, with Alembic."""

from pathlib import Path

import duckdb_sqlalchemy.alembic_impl  # noqa: F401  (importing it teaches Alembic about DuckDB)
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from wakeful.store import stage
from wakeful.store.databases.base import Database
from wakeful.store.errors import CannotOpen


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.engine.begin() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
        if found is not None and found not in known:
            raise CannotOpen(
                f"This store was written by a newer release of Wakeful (its format is {found}; this release"
                f" knows up to {max(known)}). Upgrade Wakeful to open it. Nothing was changed."
            )
        if found is not None:
            stage.recover(database, connection)
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
