"""Health and the grid, on a database that several nodes share."""

from support.agents import agent, publish
from support.waiting import eventually, tasks_become


def test_grid_says_when_no_node_holds_a_role_and_each_change_is_told_once(nodes, tmp_path):
    first, second = nodes.start(role=["edge"]), nodes.start(role=["edge"])

    def words(node):
        return {row["name"]: row["health"] for row in node.op("agent/grid")["items"]}

    def told(count):
        def look():
            nodes.advance(seconds=10)
            changes = [each["data"] for each in second.all("event", "topic = 'agent.status_changed'")]
            return len(changes) >= count and [(each["agent"], each["status"]) for each in changes]

        return eventually(look, f"{count} changes of health")

    first.op("topic/put", name="app.ping", description="Declared on one node")
    first.op("agent/put", **agent(publish(data="{{ event.data.needed }}")))
    first.op("agent/put", **agent(publish(), {"topic": "app.other"}, name="placed", runs_on="control"))
    first.op("folder/put", name="inbox", path=str(tmp_path / "inbox"), runs_on="control")
    first.op("agent/put", **agent(publish(), {"topic": "file.inbox.added"}, name="reader"))
    assert words(first) == words(second) == {"placed": "no_node", "reader": "no_node", "scout": "new"}
    assert 'No live node holds the role "control"' in second.op("agent/grid")["items"][0]["health_why"]
    assert told(2) == [("placed", "no_node"), ("reader", "no_node")]

    second.publish()
    tasks_become(first, "failed")
    assert words(first)["scout"] == words(second)["scout"] == "failing"
    assert first.all("topic", "origin = 'declared'") == second.all("topic", "origin = 'declared'") != []
    assert told(3)[2:] == [("scout", "failing")]

    first.stop()
    (tmp_path / "inbox").mkdir()
    nodes.start(role=["control"])
    assert sorted(told(5)[2:]) == [("placed", "new"), ("reader", "new"), ("scout", "failing")]


def test_a_delivery_that_one_node_turned_away_shows_on_the_others_grid(pair):
    first, second = pair
    first.op("ingress/create", name="github", scheme="github", secret="s")
    first.op("agent/put", **agent(publish(), {"topic": "hook.github.>"}))
    first.engine.settings.max_backlog = 0

    assert first.deliver_from_github(b"{}", "s").status_code == 429
    first.advance(seconds=1)
    assert "turned away" in second.op("agent/grid")["items"][0]["health_why"]
    second.advance(minutes=11)
    assert first.op("agent/grid")["items"][0]["health"] == "new"
