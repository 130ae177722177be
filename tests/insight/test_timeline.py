import pytest

from support.agents import agent, publish, rule, send
from support.outside import Answer, Turnstile
from support.waiting import eventually, tasks_become


def test_a_timeline_shows_what_is_under_way_and_how_each_run_ended(wakeful, outside):
    outside.answers += [Answer(429), turnstile := Turnstile()]
    steps = {
        "first": publish(),
        "each": {**send(outside.url), "for_each": [1], "needs": "first"},
        "last": {**publish(), "needs": "each"},
    }
    wakeful.op("agent/put", **agent({"pipeline": steps}, outside=[rule(outside)]))
    wakeful.publish()
    (task,) = tasks_become(wakeful, "blocked")
    assert wakeful.op("task/timeline", id=task["id"])["progress"] == {"first": "done", "each": "failed"}

    wakeful.advance(minutes=1)
    eventually(lambda: len(outside.received) == 2, "the second attempt")
    midway = wakeful.op("task/timeline", id=task["id"])
    turnstile.let_through()
    tasks_become(wakeful, "done")

    assert midway["progress"] == {"first": "done", "each": "running"}
    assert [run["status"] for run in midway["runs"]] == ["failed", "running"]
    start = wakeful.op("task/timeline", id=task["id"], limit=2)
    rest = wakeful.op("task/timeline", id=task["id"], cursor=start["next"])
    assert [[(step["run"], step["name"]) for step in page["steps"]] for page in (start, rest)] == [
        [(1, "first"), (2, "each[0]")],
        [(2, "each"), (2, "last")],
    ]
    assert [line["topic"] for line in start["runs"][0]["lines"]] == ["effect.failed", "step.failed", "task.blocked"]
    assert (rest["runs"][0]["status"], rest["counts"], rest["next"]) == ("done", {"done": 4}, None)


def test_large_values_are_read_only_when_asked_for(wakeful):
    large = "x" * 100_000
    wakeful.op("agent/put", **agent({"op": "record/put", "args": {"collection": "a", "data": "{{ event.data }}"}}))
    wakeful.publish(text=large)
    (task,) = tasks_become(wakeful, "done")

    (step,) = wakeful.op("task/steps", id=task["id"], names=["do", "absent"])["items"]

    assert step["input"]["data"]["text"] == step["result"]["text"] == task["result"]["text"] == large
    assert wakeful.all("task", "result._version = 1", results=False) == [{**task, "result": None}]
    assert len(wakeful.request("task/timeline", {"id": task["id"]}).content) < 3000


@pytest.mark.one_database
def test_a_cancelled_task_shows_no_step_as_waiting_even_once_its_agent_is_gone(wakeful, outside):
    do = {"pipeline": {"ask": send(outside.url)}}
    wakeful.op("agent/put", **agent(do, outside=[rule(outside, "always")]))
    wakeful.publish()
    (task,) = tasks_become(wakeful, "blocked")

    wakeful.op("agent/delete", name="scout")

    shown = wakeful.op("task/timeline", id=task["id"])
    assert (shown["reaction"], shown["progress"]) == (do, {"ask": "cancelled"})
