"""A real kill -9 after each step of a model's task."""

from datetime import timedelta
from functools import partial

import pytest

from chaos.tampering import die_at
from support.agents import agent, rule
from support.models import call
from support.waiting import tasks_become

STEPS = ["do.brief", "do.1", "do.1.1", "do.1.2", "do.2", "do"]


@pytest.mark.one_database
@pytest.mark.parametrize("provider", ["openai-compatible", "anthropic"])
def test_kill_after_each_step_repeats_no_call_and_no_charge(provider, wakeful, doomed, model, outside):
    model.script([call("desk_post", text="Sending."), call("http_send", method="POST", url=outside.url)], "Sent.")
    model.set_up(wakeful, provider)
    wakeful.op("agent/put", **agent({"model": "Send it."}, permissions=["http/send"], outside=[rule(outside)]))
    wakeful.op("task/create", agent="scout", when="1h")
    wakeful.stop()
    wakeful.clock.now += timedelta(hours=1)

    calls_by_each_kill = []
    for _ in STEPS:
        doomed.launch(partial(die_at, "step.saved")).await_death()
        calls_by_each_kill.append((len(model.received), len(outside.received)))

    (task,) = tasks_become(wakeful.start(), "done")
    steps = wakeful.op("task/get", id=task["id"])["steps"]
    assert {step["name"]: step["run"] for step in steps} == {name: run for run, name in enumerate(STEPS, 1)}
    assert calls_by_each_kill == [(0, 0), (1, 0), (1, 0), (1, 1), (2, 1), (2, 1)]
    assert (len(model.received), len(outside.received)) == (2, 1)
    assert [each["text"] for each in wakeful.all("desk", agent="scout")] == ["Sending.", "Sent."]
    assert [each["calls"] for each in wakeful.all("spend")] == [2]
