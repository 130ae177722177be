"""Letting history expire."""

from support.waiting import eventually


def expire(server, **after):
    """Move the clock, and sweep with an age of one hour."""

    def is_over():
        return not server.op("retention/get")["sweeping"]

    server.advance(**after)
    server.settled_tasks()
    eventually(is_over, "an earlier sweep to end")
    server.op("retention/put", age="1h")
    eventually(is_over, "the sweep to end")
    assert server.op("retention/get")["problem"] is None
