import json
import random
import shutil
import stat
import zipfile
from contextlib import closing

import pytest
import zstandard

from support.agents import agent, publish
from support.backups import back_up, contents, empty_database, flags, refusal, run, serving
from support.packages import GREETER, SHOP, commit, write
from support.waiting import eventually
from wakeful.store.backups.loading import Loaded
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

CANARY = "canary-7f3a91"
LARGE = random.Random(0).randbytes(80_000).hex()
AWKWARD = {"id": 2**64 + 1, "text": 'Größe \0 \n "請求書"', "tiny": 1e-300, "$overflow": "../secret.key"}
CHANGED_BY_A_RESTORE = {"switch", "schedule", "restoration"}


def stored(location):
    with closing(Store(location, Transaction)) as store:
        return {name: rows for name, rows in contents(store).items() if name not in CHANGED_BY_A_RESTORE}


def test_a_live_server_moves_to_the_other_database_with_every_row_and_package(wakeful, database_url, tmp_path):
    wakeful.op("secret/put", name="mail", value=CANARY, hosts=["api.example.com"])
    commit(tmp_path / "shop.git", SHOP)
    wakeful.op("package/add", url=str(tmp_path / "shop.git"))
    elsewhere = write(tmp_path / "kit", {"agents/other.yaml": GREETER.replace("greeter", "other")})
    (elsewhere / "key").symlink_to(wakeful.home / "secret.key")
    (wakeful.home / "packages/kit").symlink_to(elsewhere)
    wakeful.op("package/update", name="kit")
    wakeful.op("agent/put", **agent(publish(data="{{ event.data }}")))
    wakeful.publish(large=LARGE)
    wakeful.publish(**AWKWARD)
    assert [task["status"] for task in wakeful.settled_tasks()] == ["done", "done"]
    wakeful.op("record/put", collection="deals", id="last", data={"cents": 1, "large": LARGE[::-1]})

    file = back_up(wakeful, tmp_path / "backup")
    wakeful.stop()

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with zipfile.ZipFile(file) as archive:
        members = [(name, archive.open(name)) for name in archive.namelist()]
        held = b"".join((zstandard.open(each) if name.endswith(".zst") else each).read() for name, each in members)
    assert LARGE.encode() in held
    assert not any(each.encode() in held for each in (CANARY, wakeful.token, (wakeful.home / "secret.key").read_text()))

    shutil.rmtree(elsewhere)
    with empty_database(not database_url) as url:
        run("restore", file, *flags(home := tmp_path / "new", url))
        original, restored = (
            stored(database_url or wakeful.home / "wakeful.duckdb"),
            stored(url or home / "wakeful.duckdb"),
        )
        events, all_events = restored.pop("event"), original.pop("event")
        assert events == all_events[: len(events)]
        assert "record.deals.created" in [each.topic for each in events]
        assert restored == original
        with serving(home, url, wakeful.clock.now) as server:
            eventually(lambda: len(server.all("package", "state = 'applied'")) == 2, "the packages")
            assert server.op("package/update", name="shop")["revision"]
            assert {each["name"] for each in server.all("agent")} == {"greeter", "other", "scout"}
        assert "not empty" in refusal("restore", file, *flags(home, url))


@pytest.mark.one_database
def test_what_a_killed_server_left_staged_is_in_its_backup(wakeful, tmp_path):
    wakeful.op("record/put", collection="deals", id="a", data={"cents": 5})
    shutil.copytree(wakeful.home, killed := tmp_path / "killed")
    run("backup", tmp_path / "backup", "--home", killed)
    shutil.rmtree(killed)
    run("restore", tmp_path / "backup", "--home", tmp_path / "new")
    assert [row.data for row in stored(tmp_path / "new/wakeful.duckdb")["record"]] == [{"cents": 5}]


@pytest.mark.one_database
def test_secrets_need_their_own_key_and_all_else_can_be_restored_without_it(wakeful, tmp_path, monkeypatch, capsys):
    wakeful.op("secret/put", name="mail", value=CANARY, hosts=["api.example.com"])
    wakeful.op("ingress/create", name="github", scheme="github", secret="a signing secret")
    file = back_up(wakeful, tmp_path / "backup")
    assert f"Keep a copy of {wakeful.home / 'secret.key'}" in capsys.readouterr().out
    wakeful.stop()
    key = (wakeful.home / "secret.key").rename(tmp_path / "kept.key")

    restore = ("restore", file, "--home", home := tmp_path / "new")
    assert "need the original server's key" in refusal(*restore)
    assert "does not open" in refusal(*restore, "--key-file", wakeful.home / "owner.token")
    with monkeypatch.context() as patch:
        patch.setenv("WAKEFUL_SECRET_KEY", "another key, of thirty-two characters")
        assert "WAKEFUL_SECRET_KEY does not open" in refusal(*restore)
    assert not home.exists()
    run(*restore, "--key-file", key)
    assert (home / "secret.key").read_text() == key.read_text()

    run("restore", file, "--home", tmp_path / "keyless", "--without-secrets")
    assert "ingress github\n  secret mail" in capsys.readouterr().out
    with serving(tmp_path / "keyless", None, wakeful.clock.now) as server:
        assert server.all("secret") == []
        assert [(each["name"], each["has_secret"]) for each in server.all("ingress")] == [("github", False)]


def test_a_restore_that_is_refused_or_fails_leaves_its_target_empty(wakeful, database_url, tmp_path, monkeypatch):
    write(wakeful.home / "packages/kit", {"agents/greeter.yaml": GREETER})
    wakeful.publish(large=LARGE)
    wakeful.stop()
    whole = (file := back_up(wakeful, tmp_path / "backup")).read_bytes()
    middle = len(whole) // 2

    def with_manifest(**changes):
        with zipfile.ZipFile(file) as old, zipfile.ZipFile(tmp_path / "changed", "w") as new:
            for name in old.namelist():
                held = old.read(name)
                new.writestr(name, json.dumps(json.loads(held) | changes) if name == "manifest.json" else held)
        return (tmp_path / "changed").read_bytes()

    with empty_database(database_url) as url:
        target = flags(home := tmp_path / "new", url)
        for content, why in [
            (b"", "not a backup"),
            (whole[:-30], "cut short"),
            (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "event.jsonl.zst fails its checksum"),
            (with_manifest(format="9999", tables="of another shape"), "newer release"),
            (with_manifest(links={"../out": "x"}), "manifest.json cannot be read"),
        ]:
            (tmp_path / "bad").write_bytes(content)
            assert why in refusal("restore", tmp_path / "bad", *target)
            assert not home.exists()

        with monkeypatch.context() as patch:
            patch.setattr(Loaded, "mark_restored", lambda self, *_: self._connection.exec_driver_sql("nonsense"))
            assert "The database failed" in refusal("restore", file, *target)
        assert [each.name for each in home.iterdir()] == ["server.lock"]
        run("restore", file, *target)


@pytest.mark.one_database
def test_only_an_owner_has_a_backup_and_it_replaces_nothing_but_a_backup(wakeful, tmp_path):
    first = wakeful.op("backup/create")
    wakeful.advance(seconds=1)
    latest = wakeful.op("backup/create")
    assert wakeful.op("backup/get")["latest"] == latest
    assert [each.name for each in (wakeful.home / "backups").iterdir()] == [latest["name"]]

    def download(backup, token):
        return wakeful.http.get(backup["download"], headers={"Authorization": f"Bearer {token}"}).status_code

    narrow = wakeful.op("key/create", name="narrow", permissions=["backup/create"])["token"]
    assert wakeful.request("backup/create", token=narrow).status_code == 403
    assert [download(latest, token) for token in ("none", narrow, wakeful.token)] == [401, 403, 200]
    assert download(first, wakeful.token) == 404
    audited = [each["topic"] for each in wakeful.all("activity", "topic like 'audit.backup.%'")]
    assert audited == ["audit.backup.create", "audit.backup.create", "audit.backup.download"]

    assert "is not a backup" in refusal("backup", wakeful.home / "secret.key", "--home", wakeful.home)
    for member in ("xl/workbook.xml", "manifest.json"):
        with zipfile.ZipFile(other := tmp_path / "other.zip", "w") as archive:
            archive.writestr(member, "{}")
        assert "is not a backup" in refusal("backup", other, "--home", wakeful.home)
    (earlier := tmp_path / "earlier").write_bytes((wakeful.home / "backups" / latest["name"]).read_bytes())
    wakeful.advance(seconds=1)
    assert earlier.read_bytes() != back_up(wakeful, earlier).read_bytes()
    assert "no folder" in refusal("backup", tmp_path / "absent/backup", "--home", wakeful.home)
    assert "has no store" in refusal("backup", tmp_path / "backup", "--home", tmp_path)
