import pytest

from support.agents import agent, publish


def deadline(**unless):
    return agent(publish("app.alarm"), {"daily": "07:00", "unless": {"topic": "app.file.*", "within": "12h", **unless}})


def test_deadline_fires_only_on_a_day_when_the_event_did_not_come_in_time(wakeful):
    wakeful.op("agent/put", **deadline())
    wakeful.advance(hours=20)
    came = wakeful.publish("app.file.added")
    wakeful.advance(hours=3)
    assert wakeful.settled_tasks() == []
    assert wakeful.all("activity", "topic = 'slot.met'")[0]["detail"] == f"app.file.added (event {came}) came in time."

    wakeful.advance(hours=11)
    wakeful.publish("app.file.added")
    wakeful.advance(hours=13)

    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"]


@pytest.mark.one_database
def test_deadline_is_met_only_by_an_event_that_passes_its_filter(wakeful):
    wakeful.op("agent/put", **deadline(where={"path": "vendor.csv"}))
    for path in ("vendor.csv", "other.csv"):
        wakeful.advance(hours=20)
        wakeful.publish("app.file.added", path=path)
        wakeful.publish("app.file.added", path="noise.txt")
        wakeful.advance(hours=3)
        wakeful.advance(hours=1)

    assert [task["created_at"] for task in wakeful.settled_tasks()] == ["2027-01-06T07:00:00Z"]


@pytest.mark.one_database
def test_each_of_an_agents_clocks_has_its_own_input(wakeful):
    subscribers = [
        {"name": team, "trigger": {"daily": time, "input": {"team": team}}, "do": publish(data="{{ event.data }}")}
        for team, time in (("north", "09:00"), ("south", "10:00"))
    ]
    wakeful.op("agent/put", name="digest", subscribers=subscribers)

    for _ in subscribers:
        wakeful.advance(hours=1)
        wakeful.settled_tasks()

    assert [event["data"] for event in wakeful.all("event", "topic = 'app.done'")] == [
        {"team": "north", "slot": "2027-01-04T09:00:00+00:00"},
        {"team": "south", "slot": "2027-01-04T10:00:00+00:00"},
    ]
