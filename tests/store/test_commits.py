import pytest

from support.agents import agent, publish
from wakeful.engine import agents
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.sources.ingresses import Ingresses
from wakeful.store.agents import Declaration
from wakeful.store.events import Event
from wakeful.store.tasks import Once, Step, Task


def test_a_commit_that_fails_is_undone_in_memory_too(wakeful):
    wakeful.op("agent/put", **agent(publish()))
    wakeful.op("ingress/create", name="old", scheme="token")
    before = [wakeful.all(noun) for noun in ("agent", "subscriber", "ingress", "secret")]

    def changes_everything_and_fails(commit):
        engine = commit.engine
        member = agents.save(commit, Agent.parse(agent(publish(), {"topic": "app.other"})), "owner")
        agents.switch(commit, member, None, "owner", paused=True)
        engine.service(Ingresses).delete(commit, "old")
        engine.service(Ingresses).create(commit, "new", "token", "t")
        engine.secrets.put(commit, "mail", "v", hosts=[], header=None, query=None, path=None)
        raise ValueError("late")

    with pytest.raises(ValueError, match="late"):
        wakeful.engine.submit(changes_everything_and_fails).result()
    assert [wakeful.all(noun) for noun in ("agent", "subscriber", "ingress", "secret")] == before
    wakeful.publish()
    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"]


def test_no_row_is_orphaned_by_deleting_an_agent_or_restarting(wakeful):
    wakeful.op("agent/put", **agent(publish(), subscriber={"once": "{{ event.data.n }}"}))
    for number in range(6):
        wakeful.publish(n=number % 3)
    wakeful.settled_tasks()
    wakeful.op("agent/delete", name="scout")
    wakeful.restart()
    with wakeful.engine.store.reading() as reader:
        events, tasks, versions = ({row.id: row for row in reader.rows(each)} for each in (Event, Task, Declaration))
        assert len(tasks) == 3
        assert all(task.event in events and task.declaration in versions for task in tasks.values())
        assert {event.task for event in events.values()} == {None, *tasks}
        assert {step.task for step in reader.rows(Step)} == set(tasks)
        assert {once.holder for once in reader.rows(Once)} == {task.event for task in tasks.values()}
