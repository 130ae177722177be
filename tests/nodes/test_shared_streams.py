"""Nodes share a stream's one consumer."""

from support.bus import becomes, heard, hurry, nats, numbers
from support.waiting import eventually
from wakeful.engine.sources.streams.consumer import Consumer


def test_two_nodes_share_one_consumer_and_either_goes_on_alone(pair, tmp_path, monkeypatch):
    (one, other), take, takers, sent = pair, Consumer._take, set(), []

    async def noting_who(consumer, pulled):
        takers.update(consumer._engine for _ in pulled)
        await take(consumer, pulled)

    def send_more():
        sent.extend(batch := range(len(sent), len(sent) + 5))
        bus.orders(batch)

    monkeypatch.setattr(Consumer, "_take", noting_who)
    with nats(tmp_path / "nats") as bus:
        hurry(monkeypatch)
        one.op("stream/put", **bus.stream())
        becomes(other, "healthy")
        eventually(lambda: send_more() or len(takers) == 2, "both nodes to take messages")
        one.stop()
        send_more()
        bus.await_acknowledgements()
        assert numbers(heard(other, len(sent))) == sent
