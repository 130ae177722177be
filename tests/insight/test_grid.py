from support.agents import agent, publish, sender
from support.outside import Answer


def grid(wakeful):
    wakeful.settled_tasks()
    return {row["name"]: row for row in wakeful.op("agent/grid")["items"]}


def test_each_agent_shows_its_health_and_those_that_need_a_person_come_first(wakeful, outside):
    outside.default = Answer(429)
    for declared in [
        agent(publish(), name="fine"),
        agent(publish(), {"topic": "app.never"}, name="fresh"),
        agent(publish(), name="planned", wired=False),
        agent(publish(), name="resting", paused=True),
        sender(outside, "always", name="asking"),
        sender(outside, name="retrying"),
        agent(publish(data="{{ event.data.missing }}"), name="broken"),
    ]:
        wakeful.op("agent/put", **declared)
    wakeful.publish()

    rows = grid(wakeful)

    assert [
        (name, row["health"], row["last_activity"]["state"], row["open_items"]["state"], row["open_items"]["count"])
        for name, row in rows.items()
    ] == [
        ("broken", "failing", "ok", "ok", 0),
        ("retrying", "failing", "ok", "ok", 1),
        ("asking", "waiting", "ok", "ok", 1),
        ("resting", "paused", "no_activity", "ok", 0),
        ("planned", "unwired", "no_ledger", "not_derivable", None),
        ("fresh", "new", "no_activity", "ok", 0),
        ("fine", "healthy", "ok", "ok", 0),
    ]
    assert (rows["fine"]["last_activity"]["at"], rows["fresh"]["last_activity"]["at"]) == ("2027-01-04T08:00:00Z", None)


def test_failing_agent_is_healthy_again_after_a_later_success(wakeful):
    wakeful.op("agent/put", **agent(publish(data="{{ event.data.needed }}")))
    wakeful.publish()
    assert grid(wakeful)["scout"]["health"] == "failing"

    wakeful.advance(seconds=1)
    wakeful.publish(needed=1)

    assert grid(wakeful)["scout"]["health"] == "healthy"


def test_agent_is_late_when_the_scheduler_is_gone_even_if_it_ran_for_another_reason(wakeful):
    declared = agent(publish(), {"every": "10m"})
    declared["subscribers"].append({"name": "by-hand", "trigger": {"topic": "app.ping"}, "do": publish()})
    wakeful.op("agent/put", **declared)
    for alarm in ("pulse", "scout/watch"):
        wakeful.engine.alarms.follow(alarm, None)
    wakeful.clock.now = wakeful.clock.now.replace(hour=9)
    wakeful.publish()

    row = grid(wakeful)["scout"]

    assert (row["health"], row["health_why"]) == ("late", "It should have woken at 2027-01-04T08:10:00+00:00.")
    wakeful.advance()
    assert grid(wakeful)["scout"]["health"] == "healthy"
