import pytest

from support.agents import agent, publish, send
from support.team import key

pytestmark = pytest.mark.one_database


def arrows(found):
    return {f"{edge['start']} → {edge['end']}" for edge in found["edges"]}


def test_the_map_joins_sources_agents_and_what_they_reach_and_narrows_to_one(wakeful):
    steps = {"tell": publish("app.issue.{{ event.data.kind }}"), "ask": send("https://api.example.com/{{ event.id }}")}
    file = {"op": "record/put", "args": {"collection": "bugs", "data": {}}}
    tools = ["notice/send:ops", "email/send", "task/create:sorter", "task/create:payroll"]
    for declared in (
        agent({"pipeline": steps}, {"topic": "hook.github.issues.*"}, name="sorter"),
        agent(file, {"topic": "app.issue.bug"}, name="filer"),
        agent({"model": "Look."}, {"daily": "08:00"}, name="thinker", permissions=tools, mcp=["docs"]),
        agent(publish(), {"topic": "record.bugs.created"}, name="payroll", visible_to=["finance"]),
    ):
        wakeful.op("agent/put", **declared)
    outsider = key(wakeful, "map/get")

    seen = wakeful.request("map/get", {}, outsider)

    around_filer = {
        "agent:sorter → topic:app.issue.bug",
        "topic:app.issue.bug → agent:filer",
        "agent:filer → collection:bugs",
    }
    assert arrows(seen.json()) == around_filer | {
        "ingress:github → agent:sorter",
        "agent:sorter → host:api.example.com",
        "clock: → agent:thinker",
        *(f"agent:thinker → {end}" for end in ("channel:ops", "outbox:*", "agent:sorter", "server:docs")),
    }
    assert "payroll" not in seen.text
    assert wakeful.request("map/get", {"agent": "payroll"}, outsider).status_code == 404
    assert arrows(wakeful.op("map/get", agent="filer")) == around_filer | {"collection:bugs → agent:payroll"}
