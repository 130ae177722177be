"""A real kill -9 after each step of a workflow and of a pipeline. No finished step is repeated."""

from functools import partial

import pytest

from chaos.tampering import die_at, publish_a_ping
from support.agents import agent, publish, rule, send
from support.workflows import install, last_task, traced

WORKFLOW = """
async def flow(wf, url):
    word = await wf.step("think", trace, "thought")
    await wf.op("event/publish", topic="app.done")
    await wf.op("http/send", method="POST", url=url, json=word)
    return await wf.step("think", trace, "again")
"""


@pytest.fixture
def killed_after_each(wakeful, doomed, outside):
    """Kills a task's server once for each of its steps, and gives the one that starts after that."""
    install(wakeful, WORKFLOW)
    wakeful.stop()
    die = partial(die_at, "step.saved")

    def play(do, steps):
        doomed.start(die).op("agent/put", **agent(do, outside=[rule(outside)], permissions=["*"]))
        doomed.tamper(publish_a_ping)
        doomed.await_death()
        for _ in range(steps - 1):
            doomed.launch(die).await_death()
        task = last_task(wakeful.start())
        assert (task["status"], [step["run"] for step in task["steps"]]) == ("done", list(range(1, steps + 1)))
        assert len(wakeful.all("event", "topic = 'app.done'")) == 1
        return wakeful

    return play


def test_workflow_killed_after_each_step_repeats_none(killed_after_each, outside):
    server = killed_after_each({"workflow": "shop/workflows.py:flow", "input": {"url": outside.url}}, steps=4)

    assert (traced(server), [each.json for each in outside.received]) == (["thought", "again"], ["thought"])


@pytest.mark.one_database
def test_pipeline_killed_after_each_step_repeats_none(killed_after_each, outside):
    each = {**send(outside.url, json="{{ item }}"), "for_each": [1, 2], "parallel": 1, "needs": "tell"}
    killed_after_each({"pipeline": {"tell": publish(), "each": each}}, steps=4)

    assert [each.json for each in outside.received] == [1, 2]
