"""NATS JetStream as a source, on a real server: each message makes one event, or its loss is written down."""

from datetime import UTC, datetime

import pytest

from support.agents import agent, publish, rule, send
from support.backups import back_up, flags, run, serving
from support.bus import PASSWORD, becomes, heard, hurry, nats, numbers
from support.waiting import eventually, free_port
from wakeful.engine.sources.streams import stream


@pytest.fixture
def bus(tmp_path, monkeypatch):
    with nats(tmp_path / "nats") as server:
        hurry(monkeypatch)
        yield server


def health(wakeful):
    wakeful.advance(seconds=30)
    return wakeful.op("agent/grid")["items"][0]["health"]


def test_a_message_makes_one_event_through_a_lost_ack_an_outage_and_a_stream_made_again(wakeful, bus, monkeypatch):
    async def never(message):
        pass

    wakeful.op("agent/put", **agent(publish(), {"topic": "nats.shop.orders.*"}))
    with monkeypatch.context() as crash:
        crash.setattr("nats.aio.msg.Msg.ack", never)
        wakeful.op("stream/put", **bus.stream())
        bus.orders([1])
        (event,) = heard(wakeful, 1)
        wakeful.stop()
    assert (event["topic"], event["data"]["sequence"]) == ("nats.shop.orders.paid", 1)
    assert bus.consumers[0]["num_ack_pending"] == 1
    wakeful.start()
    bus.await_acknowledgements()

    bus.stop()
    assert becomes(wakeful, "failing")["waiting"] is None
    eventually(lambda: health(wakeful) == "failing")
    bus.start()
    bus.orders([2])
    heard(wakeful, 2)
    becomes(wakeful, "healthy")

    bus.api("STREAM.DELETE.ORDERS")
    becomes(wakeful, "failing", 'has no stream "ORDERS"')
    bus.make()
    assert [each["seq"] for each in bus.orders([3, 4])] == [1, 2]
    heard(wakeful, 4)
    bus.api(f"CONSUMER.DELETE.ORDERS.{wakeful.all('stream')[0]['consumer']}")
    bus.orders([5])
    bus.await_acknowledgements()
    assert numbers(heard(wakeful, 5)) == [1, 2, 3, 4, 5]
    assert len(wakeful.settled_tasks()) == 5

    assert "nats.shop.>" in [each["name"] for each in wakeful.all("topic")]
    assert {"start": "stream:shop", "end": "agent:scout"} in wakeful.op("map/get")["edges"]
    assert "canary" not in str([wakeful.all(noun) for noun in ("stream", "audit", "activity")])
    wakeful.op("stream/delete", name="shop")
    eventually(lambda: not bus.consumers, "its consumer to go")


def test_no_message_blocks_those_behind_it_or_goes_missing_in_silence(wakeful, bus):
    wakeful.settings["max_body"] = 10_000
    wakeful.restart()
    deep = b"[" * 500 + b"]" * 500
    cases = [
        ((b"orders.big", b'{"id":9007199254740993}'), "big", {"id": 9007199254740993}),
        (
            (b"orders.text", b"{not json \0" + PASSWORD.encode()),
            "text",
            {"text": "{not json \0[password of stream:shop]"},
        ),
        ((b"orders.bytes", b"\xff\xfe"), "bytes", {"base64": "//4="}),
        ((b"orders.deep", deep), "deep", {"text": deep.decode()}),
        ((b"orders.a/b.\xff\0.c\fd", b"1"), "a_b._.c_d", 1),
        ((b"orders" + b".word" * 100, b"2"), ".".join(["word"] * 47), 2),
        ((b"orders.status", b"", b"NATS/1.0\r\nStatus: 404\r\n\r\n"), "status", {}),
        ((b"orders.broken", b"3", b"NATS/1.0"), "broken", 3),
        ((b"orders.posing", b"4", b"NATS/1.0\r\nWakeful-Effect: 99999999999999999999\r\n\r\n"), "posing", 4),
    ]
    bus.publish((b"orders.huge", b"x" * 10_001), *(message for message, _, _ in cases))
    wakeful.op("stream/put", **bus.stream())
    events = heard(wakeful, len(cases))
    assert [(each["topic"], each["data"]["body"]) for each in events] == [
        (f"nats.shop.orders.{topic}", body) for _, topic, body in cases
    ]
    assert events[6]["data"]["headers"] == {"Status": "404"}
    bus.await_acknowledgements()
    assert becomes(wakeful, "failing", "Message 1 made no event: its 10,001 bytes")["left_out"] == 1
    assert len(wakeful.all("activity", "topic = 'stream.shop.failed' and detail like 'Message 1 %'")) == 1
    wakeful.advance(minutes=11)
    becomes(wakeful, "healthy")


@pytest.mark.one_database
def test_messages_for_an_agent_that_is_behind_wait_in_nats_and_hold_up_no_other(wakeful, bus):
    wakeful.settings |= {"max_backlog": 1, "role": ["other"]}
    wakeful.restart()
    wakeful.op("agent/put", **agent(publish(), {"topic": "nats.shop.orders.paid"}, runs_on="absent"))
    wakeful.op("stream/put", **bus.stream())
    bus.orders([1])
    heard(wakeful, 1)
    bus.publish((b"orders.paid", b'{"n":2}'), (b"orders.sent", b'{"n":3}'))
    becomes(wakeful, "backlogged", "--max-backlog")
    assert numbers(heard(wakeful, 2)) == [1, 3]

    wakeful.op("agent/put", **agent(publish(), {"topic": "nats.shop.orders.paid"}))
    assert numbers(heard(wakeful, 3)) == [1, 2, 3]
    becomes(wakeful, "healthy")


@pytest.mark.one_database
def test_a_restored_server_takes_all_since_its_backup_once_resumed_and_asks_first(wakeful, bus, outside, tmp_path):
    bus.publish((b"orders.paid", b'{"n":0}'))
    wakeful.clock.now = datetime.now(UTC)
    wakeful.op("stream/put", **bus.stream(backfill=False, subject="orders.paid"))
    bus.publish((b"orders.paid", b'{"n":1}'), (b"orders.sent", b'{"n":9}'))
    heard(wakeful, 1)
    do = send(outside.url, json="{{ event.data.body.n }}")
    wakeful.op("agent/put", **agent(do, {"topic": "nats.shop.>"}, outside=[rule(outside)]))
    backup = back_up(wakeful, tmp_path / "backup")
    bus.orders([2])
    assert numbers(heard(wakeful, 2)) == [1, 2]
    eventually(lambda: outside.received)
    bus.await_acknowledgements()
    wakeful.stop()

    run("restore", backup, *flags(tmp_path / "second"))
    bus.orders([3])
    with serving(tmp_path / "second", None, datetime.now(UTC)) as restored:
        assert becomes(restored, "held")["events"] == 1
        assert bus.consumers[0]["num_pending"] + bus.consumers[0]["num_ack_pending"] == 1
        restored.op("server/resume")
        assert numbers(heard(restored, 3)) == [1, 2, 3]
        eventually(lambda: len(restored.all("signoff", "status = 'open'")) == 2, "a card for what may be a repeat")
        bus.orders([4])
        eventually(lambda: len(outside.received) == 2)
        assert [each.json for each in outside.received] == [2, 4]


@pytest.mark.one_database
def test_a_stream_that_cannot_be_used_says_why(wakeful, bus, tmp_path, monkeypatch):
    with nats(tmp_path / "secure", tls=True) as secure:
        cases = {
            "refused the sign-in": bus.stream(password="wrong"),
            "does not offer TLS": bus.stream(security="tls"),
            "connection to": bus.stream(host=f"127.0.0.1:{free_port()}"),
            "is not trusted": secure.stream(security="tls"),
            "has no stream": secure.stream(security="tls", certificate=secure.certificate),
        }
        for why, declared in cases.items():
            assert wakeful.op("stream/put", **declared)["state"] == "connecting"
            becomes(wakeful, "failing", why)

    refusals = {
        "give it again": bus.stream(password=None),
        "in clear": bus.stream(host="nats.example.com", security="none"),
        "is not a subject": bus.stream(subject="orders.>.paid"),
        "is not a stream's name": bus.stream(stream="A.B"),
    }
    for why, declared in refusals.items():
        assert why in wakeful.refused(422, "stream/put", **declared)
    monkeypatch.setattr(stream, "find_spec", lambda name: None)
    assert "`nats` extra" in wakeful.refused(409, "stream/put", **bus.stream())
