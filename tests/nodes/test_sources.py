"""Sources on a database that several nodes share."""

import threading
from concurrent.futures import ThreadPoolExecutor

from support.outside import Answer
from support.packages import write
from support.waiting import eventually
from wakeful.engine.sources.folders.watches import Folders
from wakeful.engine.sources.partners import mounts


def titles(node, topic):
    return [(each["topic"].rpartition(".")[2], each["title"]) for each in node.all("activity", f"topic like '{topic}'")]


def test_ingress_is_the_same_on_every_node_and_so_is_how_it_fares(nodes, pair):
    first, second = pair
    first.op("ingress/create", name="github", scheme="github", secret="one")
    for node, secret, status, state in [(second, "one", 202, "healthy"), (first, "two", 401, "failing")] * 2:
        nodes.advance(minutes=1)
        assert node.deliver_from_github(b"{}", secret).status_code == status
        seen = [each.all("ingress")[0] | {"url": None} for each in pair]
        assert seen[0] == seen[1]
        assert seen[0]["state"] == state
    second.op("ingress/rotate", name="github", secret="two", overlap=None)
    assert [first.deliver_from_github(b"{}", secret).status_code for secret in ("one", "two")] == [401, 202]
    first.op("ingress/delete", name="github")
    assert second.deliver_from_github(b"{}", "two").status_code == 404


def test_each_look_is_made_by_one_node_and_by_another_if_that_one_goes(nodes, pair, outside):
    first, second = pair

    def events():
        return second.all("poll")[0]["events"]

    outside.default = Answer(body=[{"id": 1}])
    first.op("poll/put", name="list", url=outside.url, schedule={"every": "1h"}, backfill=True)
    eventually(lambda: second.all("poll", "state = 'healthy'"), "the first look")
    outside.default = Answer(body=[{"id": 2}])
    assert (second.op("poll/look", name="list")["events"], len(outside.received)) == (2, 2)

    outside.answers.append(Answer(body=[{"id": 3}], after=(held := threading.Event())))
    outside.default = Answer(body=[{"id": 4}])
    first.advance(hours=1)
    eventually(lambda: len(outside.received) == 3, "the look to begin")
    second.advance()
    with ThreadPoolExecutor() as threads:
        asked = threads.submit(second.op, "poll/look", name="list")
        held.set()
        assert (asked.result()["events"], len(outside.received)) == (4, 4)

    outside.answers.append(Answer(after=(held := threading.Event())))
    outside.default = Answer(body=[{"id": 5}])
    nodes.advance(hours=1)
    eventually(lambda: len(outside.received) == 5, "the look to begin")
    looking, second = pair if first.engine.chores.holds("poll:list") else pair[::-1]
    looking.stop()
    held.set()
    eventually(lambda: events() == 5, "the other node to look")


def test_changes_made_on_any_node_reach_a_mount_once_whichever_node_follows_it(pair, monkeypatch):
    monkeypatch.setattr(mounts, "_SECONDS_BETWEEN_LOOKS", dict.fromkeys(mounts._SECONDS_BETWEEN_LOOKS, 0.05))
    first, second = pair
    first.op("collection/put", name="leads")
    share = first.op("share/create", name="all", collection="leads")
    first.op("mount/put", name="theirs", url=share["url"].replace(first.url, second.url), key=share["key"])
    first.op("record/put", collection="leads", id="a", data={})
    assert second.op("record/get", collection="theirs", id="a")["id"] == "a"
    eventually(lambda: titles(second, "record.theirs.%"), "the change")

    first.stop()
    second.op("record/put", collection="leads", id="b", data={})

    eventually(lambda: len(titles(second, "record.theirs.%")) > 1, "the next change")
    assert titles(second, "record.theirs.%") == [("created", "a"), ("created", "b")]


def test_folder_is_watched_by_one_node_that_has_its_role_and_its_files(nodes, tmp_path):
    inbox, edge = write(tmp_path / "inbox", {"old": ""}), nodes.start(role=["edge"])

    def look(*watchers):
        for seconds in (0, 2):
            nodes.advance(seconds=seconds)
            for node in watchers:
                node.all("folder")  # A request brings its node up to date.
                node.engine.service(Folders).named("inbox").look()
        (folder,) = edge.all("folder")
        return folder["state"], folder["node"]

    saved = edge.op("folder/put", name="inbox", path=str(inbox), runs_on="files")
    assert (saved["state"], 'holds the role "files"' in saved["error"]) == ("no_node", True)
    first = nodes.start(role=["files"])
    assert look(first) == ("watching", first.engine.node.name)
    second = nodes.start(role=["files"])
    write(inbox, {"new": "text"})
    assert look(second, first) == ("watching", first.engine.node.name)
    assert second.op("file/read", folder="inbox", path="new")["text"] == "text"
    assert 'the role "files"' in edge.refused(409, "file/read", folder="inbox", path="new")

    away = inbox.rename(tmp_path / "away")
    first.stop()
    write(tmp_path / "other", {"stranger": ""}).rename(inbox)
    eventually(lambda: look(second) == ("missing", None), "the other disk to be turned down")
    inbox.rename(tmp_path / "other")
    write(away, {"late": ""}).rename(inbox)
    assert look(second) == ("watching", second.engine.node.name)
    assert titles(edge, "file.%") == [("added", "new"), ("added", "late")]
