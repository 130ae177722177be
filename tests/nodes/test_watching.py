import logging

from support.agents import agent, publish
from support.waiting import eventually


def test_each_node_lists_the_others_and_logs_their_coming_and_going(nodes, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "wakeful")
    first = nodes.start(role="edge")
    first.op("agent/put", **agent(publish(), runs_on="control"))
    assert [each["role"] for each in first.op("system/get")["unheld_roles"]] == ["control"]

    second = nodes.start(role="control", max_runs=7)
    name = second.engine.node.name

    def logged(words):
        return any(words in each.message and getattr(each, "peer", None) == name for each in caplog.records)

    assert first.op("system/get")["unheld_roles"] == []
    monkeypatch.setattr(second.engine, "problem", lambda: "Its disk is full.")
    (listed,) = eventually(lambda: first.all("node", "state = 'failing' and problem = 'Its disk is full.'"))
    assert [listed[each] for each in ("name", "here", "roles", "max_runs")] == [name, False, ["control"], 7]
    assert 0 < listed["free_bytes"] <= listed["disk_bytes"]
    eventually(lambda: logged("has joined"))

    second.stop()
    eventually(lambda: logged("has left") or logged("given up for dead"))
    assert [each["here"] for each in first.all("node")] == [True]
