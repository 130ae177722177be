"""What models cost, and the limits on it. Each scripted reply is 120 tokens."""

import threading

import pytest

from support.agents import agent
from support.models import call
from support.waiting import eventually, tasks_become

TWENTY_CENTS_A_CALL = {"input": 1000, "output": 5000}


def thinker(**declared):
    return agent({"model": "Think."}, **declared)


def test_agent_at_its_limit_says_so_and_waits_for_midnight_even_across_a_restart(wakeful, model):
    model.set_up(wakeful, price=TWENTY_CENTS_A_CALL)
    wakeful.op("agent/put", **thinker(budget={"per_day": 0.3}))
    model.script(call("task_list"), call("task_list"), "Done.")
    wakeful.publish()
    (task,) = tasks_become(wakeful, "blocked")
    assert (task["waiting_for"], task["wake_at"][:16]) == ("budget", "2027-01-05T00:00")
    assert "budget of $0.3 a day" in task["error"]
    assert wakeful.op("agent/grid")["items"][0]["health"] == "over_budget"
    wakeful.restart()
    wakeful.op("agent/put", **thinker(budget={"per_day": 0.35}))
    eventually(lambda: wakeful.all("task", "status = 'blocked' and run = 2"), "a second look")
    assert len(model.received) == 2

    wakeful.advance(hours=16)

    tasks_become(wakeful, "done")
    spent = [(each["day"], each["calls"], each["tokens_in"], each["cost"]) for each in wakeful.all("spend")]
    assert spent == [("2027-01-04", 2, 200, pytest.approx(0.4)), ("2027-01-05", 1, 100, pytest.approx(0.2))]


@pytest.mark.one_database
def test_tasks_side_by_side_pass_a_limit_by_one_call_and_an_unknown_price_is_not_zero(wakeful, model):
    model.set_up(wakeful)
    wakeful.op("agent/put", **thinker(budget={"tokens_per_day": 300}, concurrency=20))
    model.script("Done.", after=(release := threading.Event()))
    for _ in range(20):
        wakeful.publish()
    tasks_become(wakeful, *["running"] * 20)

    release.set()

    assert sorted(task["status"] for task in wakeful.settled_tasks()) == ["blocked"] * 17 + ["done"] * 3
    (spend,) = wakeful.all("spend", agent="scout")
    assert (spend["calls"], spend["unpriced_calls"], spend["cost"]) == (3, 3, None)
    wakeful.op("agent/put", **thinker(concurrency=20))
    tasks_become(wakeful, *["done"] * 20)


@pytest.mark.one_database
def test_call_of_a_task_that_was_cancelled_meanwhile_is_counted_and_not_acted_on(wakeful, model):
    model.set_up(wakeful)
    wakeful.op("agent/put", **thinker())
    model.script(call("desk_post", text="Too late."), after=(release := threading.Event()))
    wakeful.publish()
    eventually(lambda: model.received, "the call")
    wakeful.op("task/cancel", id=wakeful.all("task")[0]["id"])

    release.set()

    assert [each["calls"] for each in eventually(lambda: wakeful.all("spend"), "the charge")] == [1]
    assert wakeful.all("desk", agent="scout") == []


@pytest.mark.one_database
def test_model_that_never_finishes_fails_at_its_rounds_and_goes_on_from_there_if_given_more(wakeful, model):
    model.set_up(wakeful)
    wakeful.op("agent/put", **thinker())
    model.script(*[call("desk_list")] * 16, "Done.")
    wakeful.publish()
    (task,) = tasks_become(wakeful, "failed")
    assert ("after 15 rounds. Raise budget.rounds" in task["error"], len(model.received)) == (True, 15)

    wakeful.op("agent/put", **thinker(budget={"rounds": 20}))
    wakeful.op("task/retry", id=task["id"])

    tasks_become(wakeful, "done")
    assert len(model.received) == 17


@pytest.mark.one_database
def test_calls_wait_for_each_other_only_if_their_price_could_reach_the_limit(wakeful, model):
    model.set_up(wakeful)
    wakeful.op("agent/put", **thinker(budget={"per_day": 0.0001}, concurrency=3))
    model.script("Done.", after=(release := threading.Event()))
    for _ in range(3):
        wakeful.publish()
    eventually(lambda: len(model.received) == 3, "three unpriced calls at once")
    release.set()
    tasks_become(wakeful, *["done"] * 3)

    model.set_up(wakeful, "openai", model="gpt-4o")
    model.script("Done.", after=(release := threading.Event()))
    for _ in range(3):
        wakeful.publish()
    tasks_become(wakeful, *["done"] * 3, *["running"] * 3)
    release.set()

    assert sorted(task["status"] for task in wakeful.settled_tasks()) == ["blocked"] * 2 + ["done"] * 4
