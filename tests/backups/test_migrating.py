import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from alembic.script import ScriptDirectory

from support.agents import agent, publish
from support.backups import empty_database, flags, run, serving
from support.servers import Clock
from wakeful.engine.refusals import CannotStart
from wakeful.store import migrations
from wakeful.store.databases import open_database
from wakeful.store.errors import CannotOpen

SECOND = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{}"

def upgrade():
    op.add_column("task", sa.Column("colour", sa.String))
    op.execute("UPDATE task SET title = title || ', migrated'")
"""


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    scripts = shutil.copytree(migrations.SCRIPTS, tmp_path / "migrations")
    (scripts / "versions/second.py").write_text(SECOND.format(migrations.FORMAT))

    @contextmanager
    def installed():
        with monkeypatch.context() as patch:
            patch.setattr(migrations, "SCRIPTS", scripts)
            patch.setattr(migrations, "FORMAT", "9000")
            yield

    return installed


def titles(server):
    return [task["title"] for task in server.settled_tasks()]


def test_a_store_is_copied_before_a_migration_and_either_release_restores_the_copy(
    wakeful, database_url, tmp_path, next_release
):
    wakeful.op("agent/put", **agent(publish(), subscriber={"title": "Old"}))
    wakeful.publish()
    assert titles(wakeful) == ["Old"]
    with next_release():
        (in_the_way := wakeful.home / "backups").touch()
        with pytest.raises(CannotStart, match="could not first be copied"):
            wakeful.restart()
        in_the_way.unlink()
        assert titles(wakeful.start()) == ["Old, migrated"]
        wakeful.restart()
    wakeful.stop()
    (copy,) = (wakeful.home / "backups").iterdir()

    def restored(home):
        with empty_database(database_url) as url:
            run("restore", copy, *flags(home, url))
            with serving(home, url, wakeful.clock.now) as server:
                return titles(server)

    assert restored(tmp_path / "old") == ["Old"]
    with next_release():
        assert restored(tmp_path / "new") == ["Old, migrated"]


def test_nodes_that_start_together_migrate_once_and_not_under_an_earlier_release(next_release, tmp_path):
    copies = []

    def start(url):
        with closing(open_database(url)) as database:
            migrations.migrate(database, copies.append)

    with empty_database(True) as url, ThreadPoolExecutor(3) as threads:
        list(threads.map(start, [url] * 3))
        with serving(tmp_path / "old", url, Clock().now), next_release(), pytest.raises(CannotOpen, match="Stop them"):
            start(url)
        with next_release():
            list(threads.map(start, [url] * 3))
    assert len(copies) == 1


def test_a_store_that_is_current_opens_without_alembic(migrated_duckdb, tmp_path):
    assert ScriptDirectory(migrations.SCRIPTS).get_current_head() == migrations.FORMAT
    opening = (
        "import pathlib, sys; from wakeful.store import databases, migrations;"
        "migrations.migrate(databases.open_database(pathlib.Path('wakeful.duckdb')));"
        "sys.exit('alembic' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", opening], cwd=shutil.copytree(migrated_duckdb, tmp_path / "home"), check=True)
