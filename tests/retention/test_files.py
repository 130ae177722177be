"""DuckDB's files: the large values beside it, and its compact copy."""

import shutil
import threading
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from wakeful.store.databases.duckdb_copy import Copy
from wakeful.store.databases.duckdb_gate import Gate
from wakeful.store.store import Store
from wakeful.store.tasks import Once, Step
from wakeful.store.transaction import Transaction

NOW = datetime(2027, 1, 4, tzinfo=UTC)
FILLER = "SELECT list_aggregate([md5((i * 100 + j)::text) FOR j IN range(100)], 'string_agg') FROM range(4000) AS t(i)"


@pytest.fixture
def store(tmp_path, migrated_duckdb):
    shutil.copytree(migrated_duckdb, tmp_path / "home")
    with closing(Store(tmp_path / "home/wakeful.duckdb", Transaction)) as store:
        yield store


def write(store, command):
    return store.writer.submit(command).result()


def save(store, result):
    step = {"task": 1, "name": "a", "op": "b", "run": 1, "result": result, "started_at": NOW, "time": NOW}
    return write(store, lambda transaction: transaction.add(Step(**step))).id


def delete(store, number):
    write(store, lambda transaction: transaction.delete(transaction.need(Step, number)))


def results(store):
    with store.reading() as reader:
        return [each.result for each in reader.rows(Step)]


def reclaim(store):
    return store.database.reclaim([], threading.Event())


def test_a_large_file_goes_only_when_no_row_and_no_snapshot_names_it(store, tmp_path, monkeypatch):
    shared, lone, returning = ({"text": letter * 100_000} for letter in "abc")
    folder, outlast, waits = tmp_path / "home/wakeful.duckdb.large", Gate.outlast, []
    first, _, *others = (save(store, each) for each in (shared, shared, lone, returning))

    with store.reading() as older:
        assert len(older.rows(Step)) == 4
        for number in (first, *others):
            delete(store, number)
        with monkeypatch.context() as patch:
            patch.setattr(Gate, "outlast", lambda gate: outlast(gate, 0))
            assert not reclaim(store)
        assert older.rows(Step)[2].result == lone

    def store_it_again_after_the_snapshot(gate, *seconds):
        waits.append(outlast(gate, *seconds))
        if len(waits) == 2:
            save(store, returning)
            store.writer.catch_up()

    (folder / "left-by-a-crash.new").write_text("half")
    monkeypatch.setattr(Gate, "outlast", store_it_again_after_the_snapshot)
    assert reclaim(store)
    assert results(store) == [shared, returning]
    assert len(list(folder.iterdir())) == 2


def test_a_compact_copy_has_every_commit_made_meanwhile_and_a_crash_at_any_point_loses_none(
    store, tmp_path, monkeypatch
):
    file, crashes, saved = tmp_path / "home/wakeful.duckdb", [], []
    for statement in (
        f"CREATE TABLE filler AS {FILLER}",
        "CHECKPOINT",
        "INSERT INTO once VALUES ('at the end of the file', 0)",
        "CHECKPOINT",
        "DROP TABLE filler",
    ):
        with store.database.writing() as connection:
            connection.exec_driver_sql(statement)
    peak = file.stat().st_size

    def crash():
        crashes.append((shutil.copytree(file.parent, tmp_path / f"crash {len(crashes)}"), saved.copy()))

    def around(kind, name, act):
        real = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *given: (act(), real(*given), act())[1])

    def commit():
        delete(store, save(store, "passing"))
        save(store, len(saved))
        saved.append(len(saved))

    around(Copy, "fill", commit)
    around(Copy, "finish", crash)
    around(Path, "replace", crash)
    assert reclaim(store)
    monkeypatch.undo()

    assert file.stat().st_size < peak / 3
    assert results(store) == saved == [0, 1]
    assert write(store, lambda transaction: transaction.get(Once, "at the end of the file"))
    assert len(crashes) == 4
    for home, answered in crashes:
        with closing(Store(home / file.name, Transaction)) as survivor:
            assert results(survivor) == answered
        assert sorted(each.name for each in home.iterdir()) == [file.name, f"{file.name}.stage"]
