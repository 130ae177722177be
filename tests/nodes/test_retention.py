from support.agents import agent, publish
from support.retention import expire
from support.waiting import eventually, tasks_become


def test_what_one_node_lets_expire_has_expired_on_the_other_and_no_id_comes_twice(pair):
    first, second = pair
    first.op("agent/put", **agent(publish()))
    published = second.op("event/publish", topic="app.ping", key="k")["id"]
    (task,) = tasks_become(second, "done")

    expire(first, hours=2)
    eventually(lambda: not second.all("task"), "whichever node sweeps")

    assert second.op("retention/get")["age"] == "1h"
    assert "has expired" in second.refused(404, "task/get", id=task["id"])
    assert second.op("agent/grid")["items"][0]["last_activity"]["at"] == task["finished_at"]
    assert second.op("event/publish", topic="app.ping", key="k")["id"] == published
    second.publish()
    assert int(tasks_become(first, "done")[0]["id"]) > int(task["id"])
