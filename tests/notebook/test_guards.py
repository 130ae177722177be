"""A cell reads the tables, and can do nothing else: not to a file, the network, a setting or the server."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pytest

from support.notebook import cells, run
from support.waiting import eventually
from wakeful.engine.notebook import limits
from wakeful.engine.notebook.service import Notebook
from wakeful.store.notebook import locked

pytestmark = pytest.mark.one_database

ENDLESS = "select sum(a.range * b.range % 7) from range(1000000) a, range(1000000) b"


def test_the_lock_and_the_check_of_each_query_both_refuse_every_way_out(wakeful, outside, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "mine.csv").write_text("a\ncanary\n")
    ways_out = [
        f"from read_csv('{folder}/mine.csv')",
        f"from '{folder}/mine.csv'",
        f"from glob('{folder}/*')",
        f"from read_text('{outside.url}/x')",
        f"from query('from read_text(''{folder}/mine.csv'')')",
        f"copy (select 1) to '{folder}/new.csv'",
        f"attach '{folder}/new.duckdb'",
        f"export database '{folder}/export'",
        f"install httpfs from '{outside.url}'",
        f"load '{folder}/mine.duckdb_extension'",
        "set enable_external_access = true",
        "select 1; set memory_limit = '100GB'",
        "select getenv('HOME')",
    ]
    connection = locked.connect("UTC", 100)
    for sql in ways_out:
        with pytest.raises(duckdb.Error):
            connection.execute(sql).fetchall()

    changes = [
        "delete from tasks",
        "create table x as select 1",
        "with x as (insert into tasks (id) values (1) returning id) from x",
        "from duckdb_settings()",
        "select current_setting('home_directory')",
        "select 1) union all (select 2",
        "",
    ]
    results = run(wakeful, **{f"c{at}": sql for at, sql in enumerate(ways_out + changes)}, last="from tasks")
    assert results.pop("last") == []
    for error in results.values():
        assert any(why in error for why in ("only read", "not on offer", "no table", "syntax error")), error
    assert [each.name for each in folder.iterdir()] == ["mine.csv"]
    assert outside.received == []


def test_a_cell_that_passes_a_limit_says_which_and_the_others_still_run(wakeful, monkeypatch):
    monkeypatch.setattr(limits, "MEGABYTES", 150)
    results = run(
        wakeful,
        first="select 1 as n",
        rows="from range(1000000) a, range(1000000) b",
        uncounted="select length(repeat('x', 1000000000 + n)) from first",
        last="select n + 1 from first",
    )
    assert "memory limit of 150 MB" in results["rows"]
    assert "memory limit of 150 MB" in results["uncounted"]
    assert results["last"] == [[2]]

    monkeypatch.setattr(limits, "CELL_SECONDS", 0.5)
    assert "time limit of 0.5 seconds" in run(wakeful, endless=ENDLESS)["endless"]
    monkeypatch.setattr(limits, "PAGE_SECONDS", 0.1)
    assert "page passed its time limit" in run(wakeful, endless=ENDLESS)["endless"]


def test_more_runs_than_there_is_room_for_are_refused_at_once(wakeful, monkeypatch):
    monkeypatch.setattr(limits, "RUNS_WAITING", 0)
    wakeful.restart()
    with ExitStack() as turns:
        for _ in range(limits.RUNS_AT_ONCE):
            turns.enter_context(wakeful.engine.service(Notebook).turn())
        assert "busy" in wakeful.refused(503, "notebook/run", cells=cells(a="select 1"))
    assert run(wakeful, a="select 1") == {"a": [[1]]}


def test_the_child_has_no_environment_and_dies_with_its_parent():
    script = f"""
from wakeful.store.notebook.child import Child
child = Child("UTC", 200)
child.ask(60, "outline", "select 1")
print(child._process.pid, flush=True)
child.ask(60, "make", "endless", {ENDLESS!r}, {{}})
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        try:
            child = Path("/proc", parent.stdout.readline().decode().strip())
            assert (child / "environ").read_text() == ""
        finally:
            parent.kill()

    def is_gone():
        try:
            return "zombie" in (child / "status").read_text()
        except OSError:
            return True

    eventually(is_gone, "the child to end")
