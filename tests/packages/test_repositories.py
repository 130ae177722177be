import socket

import pytest

from support.packages import GREETER, SHOP, commit, git, write
from support.waiting import eventually, free_port
from wakeful.engine.packages import git as fetching


@pytest.fixture
def origin(tmp_path):
    commit(folder := tmp_path / "Shop.git", SHOP)
    return folder


def test_package_keeps_in_step_with_its_repository_until_it_is_removed(wakeful, origin):
    added = wakeful.op("package/add", url=str(origin))
    assert (added["name"], added["state"], len(added["owns"])) == ("shop", "applied", 4)

    revision = commit(origin, {"agents/greeter.yaml": GREETER.replace("Greets", "Waves")})
    wakeful.restart(minutes=5)
    eventually(lambda: wakeful.all("package")[0]["revision"] == revision, "the periodic fetch")
    assert wakeful.all("agent", "purpose = 'Waves'")

    commit(origin, {"agents/greeter.yaml": "name: ["})
    assert wakeful.op("package/update", name="shop")["state"] == "broken"
    assert wakeful.op("agent/get", name="greeter")["purpose"] == "Waves"

    wakeful.op("package/remove", name="shop")
    assert wakeful.all("package") == wakeful.all("agent") == []


@pytest.mark.one_database
def test_repository_that_cannot_be_fetched_is_stale_and_keeps_running(wakeful, origin):
    git(origin, "tag", "v1")
    commit(origin, {"agents/later.yaml": "name: later"})
    wakeful.op("package/add", url=f"file://{origin}", ref="v1")

    away = origin.rename(origin.with_name("away"))
    wakeful.advance(minutes=5)
    (package,) = eventually(lambda: wakeful.all("package", "state = 'stale'"), "the failure")
    assert "cannot be fetched" in package["error"]
    assert [each["name"] for each in wakeful.all("agent")] == ["greeter"]

    away.rename(origin)
    assert wakeful.op("package/update", name="shop")["state"] == "applied"


@pytest.mark.one_database
def test_unsafe_or_clashing_package_is_refused(wakeful, origin):
    for url in ("ext::true", "--help", "git://127.0.0.1/a", "http://127.0.0.1/a", "ssh://-x/a", "shop"):
        assert "not a repository's address" in wakeful.refused(422, "package/add", url=url)
    assert "ref" in wakeful.refused(422, "package/add", url=str(origin), ref="--help")
    assert "nowhere not found" in wakeful.refused(422, "package/add", url=str(origin), ref="nowhere")
    key = wakeful.op("key/create", name="some", permissions=["package/*"])["token"]
    assert wakeful.request("package/add", {"url": str(origin)}, key).status_code == 403

    dropped = write(wakeful.home / "packages/shop", SHOP)
    assert "already a package" in wakeful.refused(409, "package/add", url=str(origin))
    wakeful.op("package/update", name="shop")
    assert "came from no repository" in wakeful.refused(409, "package/remove", name="shop")
    assert (dropped / "agents/greeter.yaml").exists()


@pytest.mark.one_database
def test_link_in_a_repository_is_not_followed(wakeful, origin, tmp_path):
    write(tmp_path, {"private.yaml": "name: private"})
    (origin / "agents/link.yaml").symlink_to(tmp_path / "private.yaml")
    commit(origin, {})

    (fault,) = wakeful.op("package/add", url=str(origin))["faults"]

    assert fault["file"] == "agents/link.yaml"


@pytest.mark.one_database
def test_password_in_a_url_is_never_shown_or_stored_in_clear(wakeful, origin, monkeypatch):
    url = f"https://user:canary-7f3a91@127.0.0.1:{free_port()}/shop.git"
    assert "canary" not in wakeful.refused(422, "package/add", url=url)

    download = fetching.download
    monkeypatch.setattr(fetching, "download", lambda _, *rest: download(str(origin), *rest))
    added = wakeful.op("package/add", url=url)

    assert added["url"] == url.replace("user:canary-7f3a91@", "")
    assert "canary" not in str([added, wakeful.all("package"), wakeful.all("activity"), wakeful.all("audit")])
    wakeful.stop()
    assert not any(b"canary" in each.read_bytes() for each in wakeful.home.rglob("*") if each.is_file())


@pytest.mark.one_database
def test_server_that_never_answers_is_given_up_on(wakeful, monkeypatch):
    monkeypatch.setattr(fetching, "LONGEST_SECONDS", 0.5)
    monkeypatch.setenv("no_proxy", "*")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/shop.git"

        assert "git took over 0.5 seconds" in wakeful.refused(422, "package/add", url=url)
