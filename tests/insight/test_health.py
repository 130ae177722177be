import threading
from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

from support.agents import agent, publish, rule, send, sender
from support.outside import Answer
from support.waiting import eventually, tasks_become
from wakeful.engine.insight import silence

MONDAY = datetime(2027, 2, 1, tzinfo=UTC)


def row(wakeful, name="scout"):
    (found,) = wakeful.op("agent/grid", q=f"name = '{name}'")["items"]
    return found


def word(wakeful, name="scout"):
    wakeful.settled_tasks()
    return row(wakeful, name)["health"]


def told(wakeful, count):
    """The changes of health that have been published, once there are so many."""

    def look():
        changes = [each["data"] for each in wakeful.all("event", "topic = 'agent.status_changed'")]
        return len(changes) >= count and [(each["agent"], each["was"], each["status"]) for each in changes]

    return eventually(look, f"{count} changes of health")


def test_a_subscribers_failure_is_cured_by_its_own_success_and_not_by_anothers(wakeful):
    declared = agent(publish(data="{{ event.data.needed }}"))
    declared["subscribers"].append({"name": "other", "trigger": {"topic": "app.other"}, "do": publish()})
    wakeful.op("agent/put", **declared)
    wakeful.publish()
    assert word(wakeful) == "failing"

    wakeful.advance(seconds=1)
    wakeful.publish("app.other")
    assert word(wakeful) == "failing"
    assert "watch" in row(wakeful)["health_advice"]

    wakeful.op("agent/put", **agent(publish()))
    wakeful.op("task/retry", id=wakeful.all("task", "status = 'failed'")[0]["id"])
    assert word(wakeful) == "healthy"


def test_an_agent_stays_failing_while_a_task_is_tried_again(wakeful, outside):
    outside.answers.extend([Answer(429), Answer(after=(answering := threading.Event()))])
    wakeful.op("agent/put", **sender(outside))
    wakeful.publish()
    assert word(wakeful) == "failing"

    wakeful.advance(minutes=1)
    eventually(lambda: len(outside.received) == 2, "the second attempt")
    during = row(wakeful)["health"]
    answering.set()
    assert (during, word(wakeful)) == ("failing", "healthy")


@pytest.mark.one_database
def test_every_agent_in_a_loop_is_looping_and_the_one_that_set_it_off_is_not(wakeful):
    for name, hears, tells in ("in", "ping", "a"), ("a", "a", "b"), ("b", "b", "a"):
        do = {"op": "event/publish", "args": {"topic": f"app.{tells}"}}
        wakeful.op("agent/put", **agent(do, {"topic": f"app.{hears}"}, name=name))
    wakeful.publish()
    assert [word(wakeful, name) for name in ("in", "a", "b")] == ["healthy", "looping", "looping"]


def test_scheduler_gone_shows_the_slot_that_passed_and_a_manual_run_does_not_cure_it(wakeful):
    wakeful.op("agent/put", **agent(publish(), {"every": "10m"}))
    wakeful.op("agent/put", **agent(publish(), {"every": "25m", "catch_up": "skip"}, name="skipper"))
    wakeful.clock.now += timedelta(hours=1)
    wakeful.op("task/create", agent="scout", subscriber="watch")
    tasks_become(wakeful, "done")

    late = row(wakeful)
    assert (late["health"], late["health_why"]) == ("late", "It should have woken at 2027-01-04T08:10:00+00:00.")

    wakeful.advance()
    wakeful.op("task/create", agent="skipper", subscriber="watch")
    assert (word(wakeful), word(wakeful, "skipper")) == ("healthy", "late")
    wakeful.advance(minutes=15)
    assert word(wakeful, "skipper") == "healthy"


def test_tasks_that_overrun_their_schedule_are_late_and_a_long_queue_is_a_backlog(wakeful, outside):
    outside.default = Answer(after=(answering := threading.Event()))
    wakeful.op("agent/put", **agent(send(outside.url), {"every": "20s"}, outside=[rule(outside)]))
    wakeful.op("agent/put", **sender(outside, name="queued"))
    wakeful.publish()
    wakeful.publish()
    words = []
    for _ in range(3):
        wakeful.advance(seconds=20)
        words.append((row(wakeful)["health"], row(wakeful, "queued")["health"]))
    assert words == [("healthy", "healthy"), ("healthy", "healthy"), ("late", "healthy")]

    wakeful.advance(minutes=10)
    assert row(wakeful, "queued")["health_why"].startswith("1 task is waiting for a turn")
    eventually(lambda: wakeful.advance(seconds=20) or ("queued", "backlogged") in [e[::2] for e in told(wakeful, 1)])
    answering.set()
    assert (word(wakeful), word(wakeful, "queued")) == ("healthy", "healthy")


def test_a_source_or_a_ledger_that_falls_silent_is_noticed_and_told(wakeful):
    wakeful.op("agent/put", **agent(publish()))
    wakeful.op("agent/put", name="nightly", wakes=["Each night"], ledger={"collection": "status", "id": "job"})
    for day in range(10):
        wakeful.clock.now += timedelta(days=1)
        wakeful.publish()
        wakeful.op("record/put", collection="status", id="job", data={"day": day})
    wakeful.settled_tasks()
    wakeful.restart(days=2)
    assert (word(wakeful), word(wakeful, "nightly")) == ("healthy", "healthy")

    wakeful.advance(days=2)
    assert (word(wakeful), word(wakeful, "nightly")) == ("silent", "silent")
    assert row(wakeful)["health_why"].startswith("Nothing has come from app.ping since 2027-01-14T09:00:00+00:00.")
    assert {each[::2] for each in told(wakeful, 2)} == {("scout", "silent"), ("nightly", "silent")}

    wakeful.publish()
    assert word(wakeful) == "healthy"


def office_hours(until):
    """A busy source in New York, whose clocks change on 14 March."""
    chance, hours = Random(1), Counter()
    for hour in range(silence.hour_of(MONDAY), silence.hour_of(until)):
        there = silence.start_of(hour).astimezone(ZoneInfo("America/New_York"))
        if there.weekday() < 5 and 9 <= there.hour < 17:
            hours[hour] = chance.randint(8, 20)
    return hours


def test_nights_weekends_a_change_of_clocks_and_little_history_are_not_silence():
    everything, hours = office_hours(MONDAY + timedelta(weeks=8)), {}
    for hour in range(min(everything), max(everything)):
        assert not silence.unusual(hours, silence.start_of(hour) + timedelta(minutes=59))
        hours |= {hour: everything[hour]} if everything[hour] else {}
    assert not silence.unusual(office_hours(MONDAY + timedelta(days=5)), MONDAY + timedelta(weeks=5))


def test_a_busy_source_is_silent_within_hours_of_when_it_should_have_begun_and_stays_so():
    stopped = MONDAY + timedelta(weeks=3)
    hours = office_hours(stopped)
    quiet = [bool(silence.unusual(hours, stopped + timedelta(hours=after))) for after in (14, 17, 24 * 6, 24 * 30)]
    assert quiet == [False, True, True, True]


@pytest.mark.one_database
def test_an_agent_whose_source_is_broken_is_failing_until_the_source_works(wakeful, outside, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    outside.default = Answer(404)
    wakeful.op("ingress/create", name="github", scheme="github", secret="the-right-secret")
    wakeful.op("folder/put", name="inbox", path=str(inbox))
    topics = {"hooked": "hook.github.issues.*", "filed": "file.inbox.added", "polled": "poll.*.item", "calm": "app.x"}
    for name, topic in topics.items():
        wakeful.op("agent/put", **agent(publish(), {"topic": topic}, name=name))
    assert {word(wakeful, name) for name in topics} == {"new"}

    for _ in range(5):
        wakeful.deliver_from_github(b"{}", "a-wrong-secret")
    wakeful.op("poll/put", name="news", url=outside.url, format="feed", schedule={"every": "1h"})
    inbox.rmdir()
    for name, source in {"hooked": 'ingress "github"', "filed": 'folder "inbox"', "polled": 'poll "news"'}.items():
        eventually(lambda name=name: word(wakeful, name) == "failing")
        assert source in row(wakeful, name)["health_why"]
    wakeful.advance(seconds=9.9)
    assert sorted(told(wakeful, 3)) == [(name, "new", "failing") for name in ("filed", "hooked", "polled")]

    wakeful.deliver_from_github(b'{"action": "opened"}', "the-right-secret")
    assert word(wakeful, "hooked") == "healthy"

    wakeful.op("ingress/delete", name="github")
    assert word(wakeful, "hooked") == "failing"
    assert row(wakeful, "hooked")["health_why"] == 'It listens to the ingress "github", and there is none.'


def test_it_takes_five_refusals_in_a_row_to_fail_an_ingresss_listeners_and_a_restart_forgets_none(wakeful):
    def after(*secrets):
        for secret in secrets:
            wakeful.deliver_from_github(b"{}", secret)
        return word(wakeful)

    wakeful.op("ingress/create", name="github", scheme="github", secret="the-right-secret")
    wakeful.op("agent/put", **agent(publish(), {"topic": "hook.github.>"}))
    assert after("wrong", "the-right-secret", *["wrong"] * 4) == "healthy"
    wakeful.restart()
    assert (after(), after("wrong")) == ("healthy", "failing")


@pytest.mark.one_database
def test_heartbeat_is_sent_only_while_the_engine_is_well_and_its_url_is_never_shown(wakeful, outside, monkeypatch):
    def after(**length):
        wakeful.advance(**length)
        now = wakeful.clock.now.isoformat().replace("+00:00", "Z")
        return eventually(lambda: (beat := wakeful.op("heartbeat/get"))["last_at"] == now and beat)["last_error"]

    assert "canary" not in wakeful.refused(422, "heartbeat/put", url="ftp://canary-7f3a91")
    assert wakeful.op("heartbeat/put", url=f"{outside.url}/ping/canary-7f3a91")["host"] == outside.host
    assert after() is None
    wakeful.advance(seconds=30)
    wakeful.restart()
    outside.answers.append(Answer(500))
    assert after(seconds=30) == f"{outside.host} answered 500."
    with monkeypatch.context() as patch:
        patch.setattr(wakeful.engine, "problem", lambda: "Polls have stopped.")
        assert after(minutes=1) == "It was held back. Polls have stopped."
    assert [each.path for each in outside.received] == ["/ping/canary-7f3a91"] * 2
    assert "canary" not in str([wakeful.all("audit"), wakeful.all("activity"), wakeful.op("heartbeat/get")])

    wakeful.op("heartbeat/delete")
    wakeful.advance(minutes=5)
    assert (wakeful.op("heartbeat/get")["host"], len(outside.received)) == (None, 2)
