"""Packages on a database that several nodes share."""

import shutil

from support.agents import agent
from support.packages import GREETER, commit, write
from support.waiting import eventually
from wakeful.engine.packages import git


def drop(node, word):
    code = (
        f"from pathlib import Path\nasync def flow(wf): return '{word}' + Path(__file__).with_name('end').read_text()"
    )
    return write(node.home / "packages/shop", {"workflows.py": code, "end": "!"})


def test_every_node_runs_the_latest_version_whatever_copies_the_homes_have(nodes):
    first, second = nodes.start(role=["edge"]), nodes.start(role=["work"])

    def said():
        second.publish()
        return second.settled_tasks()[-1]["result"]

    def shown():
        (package,) = second.all("package")
        return len(package["nodes"]), package["differs_on"]

    drop(first, "one")
    assert first.op("package/update", name="shop")["state"] == "applied"
    first.op("agent/put", **agent({"workflow": "shop/workflows.py:flow"}, runs_on="work"))
    second.restart()
    assert said() == "one!"

    stale = drop(second, "one")
    eventually(lambda: shown() == (2, []), "the copy to be noticed")
    drop(first, "two")
    first.op("package/update", name="shop")
    second.restart()
    assert (said(), shown()) == ("two!", (2, [second.engine.node.name]))

    second.stop()
    (second.home / "home.id").unlink()  # A new container, from the old image.
    second.start()
    assert said() == "two!"
    assert "take away" in second.refused(409, "package/remove", name="shop")

    first.stop()
    eventually(lambda: not second.engine.lease.has_peers, "the node to leave")
    shutil.rmtree(stale)
    second.restart()
    assert said() == "two!"
    second.op("package/remove", name="shop")
    assert second.all("package") == []


def test_repository_added_on_one_node_is_fetched_once_for_all(nodes, pair, tmp_path, monkeypatch):
    first, second = pair
    commit(origin := tmp_path / "shop", {"agents/greeter.yaml": GREETER})
    first.op("package/add", url=str(origin))
    assert 'belongs to the package "shop"' in second.refused(409, "agent/delete", name="greeter")
    fetches, download = [], git.download
    monkeypatch.setattr(git, "download", lambda *given: fetches.append(given) or download(*given))

    commit(origin, {"agents/greeter.yaml": GREETER.replace("Greets", "Waves")})
    nodes.advance(minutes=5)

    eventually(lambda: second.all("agent", "purpose = 'Waves'"), "the change")
    assert (len(fetches), first.all("package")) == (1, second.all("package"))
    second.op("package/remove", name="shop")
    assert first.all("package") == first.all("agent") == []
