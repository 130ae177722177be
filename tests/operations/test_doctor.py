import socket
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psycopg
import pytest

from support.agents import agent, publish
from support.team import key
from support.waiting import free_port, tasks_become
from wakeful.engine.doctor import machine, stored
from wakeful.engine.doors.cli.common import commands
from wakeful.engine.home import Home, write_private
from wakeful.engine.insight.nodes import view_of
from wakeful.store.nodes import Node


@pytest.fixture
def doctor(capsys, monkeypatch):
    """Gives the exit code, each check's verdict, and all that was printed."""
    monkeypatch.setattr(socket, "setdefaulttimeout", lambda seconds: None)  # It would outlast the test.

    def run(home, **flags):
        given = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value]
        with pytest.raises(SystemExit) as ended:
            commands(["doctor", f"--home={home}", *given])
        said = capsys.readouterr().out
        verdicts = {line.split()[1]: line.split()[0] for line in said.splitlines() if not line.startswith(" ")}
        assert said.count("Fix: ") == sum(each != "ok" for each in verdicts.values())
        return ended.value.code, verdicts, said

    return run


def test_doctor_names_each_fault_of_a_server_that_is_running_and_of_one_that_is_stopped(wakeful, doctor, database_url):
    home = wakeful.home
    for each in (home, *home.iterdir()):
        each.chmod(0o700)
    write_private(home / "server.url", wakeful.url)
    wakeful.op("secret/put", name="shop", value="canary-7f3a9c1e5b", hosts=["example.com"])
    wakeful.op("agent/put", **agent(publish(data="{{ event.data.absent }}")))
    wakeful.op("backup/create")
    wakeful.publish()
    tasks_become(wakeful, "failed")

    _, verdicts, said = doctor(home)
    well = ["server", "home", "port", "store", "key", "roles", "retention", "backup", "tls"]
    assert {verdicts[each] for each in [*well, *(["database", "clock"] if database_url else [])]} == {"ok"}
    assert verdicts["agents"] == "warning"
    assert "scout (failing)" in said
    assert doctor(home, token=key(wakeful, "system/*"))[:2] == (2, {"server": "problem"})

    wakeful.op("agent/put", **agent(publish(), name="placed", runs_on="control"))
    wakeful.stop()
    (home / "secret.key").write_text("another key, which opens nothing")
    (home / "owner.token").chmod(0o644)
    home.chmod(0o755)
    if database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute(f"ALTER DATABASE {connection.info.dbname} SET synchronous_commit = off")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAKEFUL_ROLE", "edge")
        port = taken.getsockname()[1]
        code, verdicts, said = doctor(home, database_url=database_url, port=port, public_url="http://example.com")

    faults = ["home", "port", "key", "roles", "tls", *(["database"] if database_url else [])]
    assert (code, verdicts["store"], {verdicts[each] for each in faults}) == (2, "ok", {"problem"})
    assert "--role control" in said


def test_doctor_makes_no_home_and_says_when_a_store_cannot_be_read(tmp_path, doctor):
    home, port = tmp_path / "home", free_port()
    code, verdicts, _ = doctor(home, port=port)
    assert (code, verdicts["server"], verdicts["store"], home.exists()) == (1, "warning", "ok", False)

    code, verdicts, said = doctor(home, port=port, database_url=f"postgresql://me:hunter2@127.0.0.1:{port}/none")
    assert (code, verdicts["database"], "hunter2" in said) == (2, "problem", False)

    home.mkdir()
    (home / "wakeful.duckdb").write_text("not a database")
    assert doctor(home, port=port)[1]["store"] == "problem"
    assert doctor(home, port=70_000)[:2] == (2, {"settings": "problem"})


def test_doctor_grades_a_disk_by_what_is_free(tmp_path, monkeypatch):
    def finding(free):
        monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=free))
        found = machine.disk(Home(tmp_path / "not made yet"))
        return found.verdict, found.why

    assert [finding(free) for free in (2 * 10**9, 200 * 10**6, 4096)] == [
        ("ok", "2.0 GB is free."),
        ("warning", "200.0 MB is free."),
        ("problem", "4.1 KB is free."),
    ]


def test_doctor_says_how_far_and_which_way_the_clock_is_from_the_databases(monkeypatch):
    def finding(ahead):
        monkeypatch.setattr(stored.checkup, "time_by", lambda reader: datetime.fromtimestamp(1000 - ahead, UTC))
        found = stored.clock(None)
        return found.verdict, found.why

    monkeypatch.setattr(stored, "time", SimpleNamespace(time=lambda: 1000))
    assert [finding(ahead) for ahead in (1, 5, -30)] == [
        ("ok", "It agrees with the database's."),
        ("warning", "It is 5 s ahead of the database's."),
        ("problem", "It is 30 s behind the database's."),
    ]


def test_doctor_names_a_node_that_is_unwell_on_another_release_or_out_of_step():
    now = datetime.now(UTC)

    def finding(version="1.0", seen_at=now, **report):
        node = Node(name="edge", url="", roles=[], version=version, started_at=now, seen_at=seen_at, report=report)
        found = stored.nodes([view_of(node, now)], "1.0")
        return found.verdict, found.why

    assert finding(clock=now.timestamp() + 1) == ("ok", "1 live, on release 1.0.")
    assert finding(clock=now.timestamp() - 5) == ("warning", "These differ from the database's clock: edge.")
    assert finding("0.9") == ("warning", "This release is 1.0, unlike edge (0.9).")
    assert finding("0.9", problem="No room") == ("problem", "Unwell: edge (No room).")
    assert finding(seen_at=now - timedelta(seconds=7)) == ("problem", "Unwell: edge (silent).")
