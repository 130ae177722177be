"""Publishing to NATS as an effect: what a card shows is what the stream gets, once."""

from base64 import b64decode

import pytest

from support.agents import agent
from support.bus import becomes, heard, nats
from support.waiting import eventually, tasks_become
from wakeful.engine.declarations.stream import Publication
from wakeful.engine.refusals import Invalid

SHIPPED = {"stream": "shop", "subject": "orders.shipped", "json": {"n": 1}}


@pytest.fixture
def bus(tmp_path):
    with nats(tmp_path / "nats") as server:
        yield server


def publisher(trigger=None, args=SHIPPED, **declared):
    return agent({"op": "nats/publish", "args": args}, trigger, **declared)


def test_a_message_leaves_as_approved_with_its_key_and_does_not_wake_its_own_agent(wakeful, bus):
    wakeful.op("stream/put", **bus.stream())
    declared = publisher({"topic": "nats.shop.>"}, SHIPPED | {"headers": {"Trace": 7}})
    wakeful.op("agent/put", **declared)
    bus.orders([1])
    card = wakeful.open_card()
    assert card["request"] == SHIPPED | {"host": bus.host, "headers": {"Trace": "7"}}
    assert (wakeful.op("agent/backtest", agent=declared, since="1h")["effects"], bus.stored) == (1, 1)
    assert "is at" in wakeful.refused(422, "signoff/approve", id=card["id"], edit={"host": "127.0.0.1:1"})

    wakeful.op("signoff/approve", id=card["id"], edit={"json": {"n": 2}})
    _, echo = heard(wakeful, 2)
    (task,), (effect,) = tasks_become(wakeful, "done"), wakeful.all("effect")
    assert task["result"] == {"sequence": 2, "duplicate": False}
    stored = bus.api("STREAM.MSG.GET.ORDERS", seq=2)["message"]
    assert (stored["subject"], b64decode(stored["data"])) == ("orders.shipped", b'{"n":2}')
    assert echo["data"]["headers"].items() >= {"Trace": "7", "Nats-Msg-Id": effect["idempotency_key"]}.items()
    assert wakeful.op("event/explain", id=echo["id"])["items"][0]["verdict"] == "self"


@pytest.mark.one_database
def test_host_rules_and_once_keys_hold_and_what_cannot_be_stored_fails(wakeful, bus):
    wakeful.op("stream/put", **bus.stream(listen=False))
    args = {"stream": "shop", **{name: f"{{{{ event.data.{name} }}}}" for name in ("subject", "text", "once")}}
    rule = {"host": bus.host, "paths": ["/orders.shipped", "/doors.*"], "signoff": "never"}
    wakeful.op("agent/put", **publisher(args=args, outside=[rule]))
    wakeful.publish(subject="orders.shipped", text="a", once="a")
    wakeful.publish(subject="orders.shipped", text="a", once="a")
    wakeful.publish(subject="orders.refunded", text="b", once="b")
    wakeful.publish(subject="doors.open", text="c", once="c")
    wakeful.publish(subject="orders.shipped", text="d" * 1_100_000, once="d")
    *_, elsewhere, huge = tasks_become(wakeful, "done", "done", "blocked", "failed", "failed")
    assert "is not a subject of the stream" in elsewhere["error"]
    assert "at most 1,048,576 bytes" in huge["error"]
    assert (bus.stored, bus.consumers, wakeful.open_card()["request"]["subject"]) == (1, [], "orders.refunded")

    bus.stop()
    wakeful.publish(subject="orders.shipped", text="e", once="e")
    eventually(lambda: wakeful.all("task", "waiting_for = 'retry'"), "a wait to try again")
    bus.start()
    bus.orders([1])
    wakeful.advance(minutes=5)
    tasks_become(wakeful, "done", "done", "blocked", "failed", "failed", "done")
    assert bus.stored == 3


@pytest.mark.one_database
def test_a_lost_answer_is_put_to_a_person_unless_a_rule_and_the_stream_make_a_repeat_safe(wakeful, bus, monkeypatch):
    from nats.js.client import JetStreamContext

    publish, attempts = JetStreamContext.publish, []

    async def losing_each_first_answer(*args, headers, **kwargs):
        receipt = await publish(*args, headers=headers, **kwargs)
        attempts.append(headers["Nats-Msg-Id"])
        if attempts.count(attempts[-1]) == 1:
            raise TimeoutError
        return receipt

    monkeypatch.setattr(JetStreamContext, "publish", losing_each_first_answer)
    wakeful.op("stream/put", **bus.stream(listen=False))
    becomes(wakeful, "healthy")
    for done, (idempotent, seconds) in enumerate([(False, 0), (True, 59), (True, 600)]):
        rule = {"host": bus.host, "signoff": "never", "idempotent": idempotent}
        wakeful.op("agent/put", **publisher(outside=[rule]))
        wakeful.publish()
        tasks_become(wakeful, *["done"] * done, "blocked")
        wakeful.advance(seconds=seconds)
        if seconds != 59:
            card = wakeful.open_card()
            assert card["kind"] == "unknown"
            wakeful.op("signoff/settle", id=card["id"], outcome="resend")
        assert tasks_become(wakeful, *["done"] * (done + 1))[-1]["result"]["duplicate"]
    assert (bus.stored, len(attempts)) == (3, 6)


def test_a_message_can_give_the_server_no_orders():
    cases = [
        *({"subject": each} for each in ("$JS.API.STREAM.DELETE.ORDERS", "orders.>", "a b", "a\r\nPUB b 0", "a..b")),
        *({"headers": each} for each in ({"nats-rollup": "all"}, {"Wakeful-Effect": "1"}, {"A": "b\r\nC: d"})),
    ]
    for case in cases:
        with pytest.raises(Invalid):
            Publication.parse(SHIPPED | case)
