"""A real kill -9 after each step of a model's task."""

import signal

import pytest

from support.agents import agent, rule
from support.forks import serve_until_a_step_is_saved
from support.models import ScriptedModel, call
from support.servers import InProcess
from support.waiting import tasks_become

STEPS = ["do.brief", "do.1", "do.1.1", "do.1.2", "do.2", "do"]


@pytest.mark.one_database
@pytest.mark.parametrize("provider", ["openai-compatible", "anthropic"])
def test_kill_after_each_step_repeats_no_call_and_no_charge(provider, tmp_path, database_url, outside):
    server = InProcess(tmp_path / "home", database_url).start()
    with ScriptedModel() as model:
        model.script([call("desk_post", text="Sending."), call("http_send", method="POST", url=outside.url)], "Sent.")
        try:
            model.set_up(server, provider)
            server.op("agent/put", **agent({"model": "Send it."}, permissions=["http/send"], outside=[rule(outside)]))
            server.op("task/create", agent="scout", when="1h")
            server.stop()

            calls_by_each_kill = []
            for _ in STEPS:
                assert serve_until_a_step_is_saved(server, hours_later=1) == -signal.SIGKILL
                calls_by_each_kill.append((len(model.received), len(outside.received)))

            server.restart(hours=1)
            (task,) = tasks_become(server, "done")
            steps = server.op("task/get", id=task["id"])["steps"]
            assert {step["name"]: step["run"] for step in steps} == {name: run for run, name in enumerate(STEPS, 1)}
            assert calls_by_each_kill == [(0, 0), (1, 0), (1, 0), (1, 1), (2, 1), (2, 1)]
            assert (len(model.received), len(outside.received)) == (2, 1)
            assert [each["text"] for each in server.all("desk", agent="scout")] == ["Sending.", "Sent."]
            assert [each["calls"] for each in server.all("spend")] == [2]
        finally:
            server.stop()
