"""Ops on the heartbeat."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from pydantic import field_validator

from wakeful.engine.alarms import PULSE_SECONDS
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Duration, SecretText, lasting
from wakeful.engine.heartbeat import Heartbeats
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Empty, Nothing, View
from wakeful.engine.outside.hosts import host_of

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


class NewHeartbeat(Declared):
    url: SecretText
    """It is kept as a secret, and only its host is shown again."""
    every: Duration = lasting("1m")
    """The time between pings."""

    @field_validator("every")
    @classmethod
    def _no_quicker_than_the_pulse(cls, every: timedelta) -> timedelta:
        if every < timedelta(seconds=PULSE_SECONDS):
            raise ValueError(f"The shortest is {PULSE_SECONDS}s.")
        return every


class HeartbeatView(View):
    host: str | None = None
    """Null if there is no heartbeat."""
    every: str | None = None
    last_at: datetime | None = None
    last_error: str | None = None
    """Why the last ping failed or was held back, if it did."""


@op("heartbeat/put")
def put(call: Writing, args: NewHeartbeat) -> HeartbeatView:
    """Send a GET to an outside monitor at once, and then at intervals for as long as the server is well."""
    call.caller.require_everything("set the heartbeat")
    call.engine.service(Heartbeats).put(call.commit, args.url.get_secret_value(), args.every)
    return _view(call.engine)


@op("heartbeat/get")
def get(call: Reading, args: Nothing) -> HeartbeatView:
    """The heartbeat's host, and how its last ping went."""
    return _view(call.engine)


@op("heartbeat/delete")
def delete(call: Writing, args: Nothing) -> Empty:
    """Stop the heartbeat."""
    call.engine.service(Heartbeats).delete(call.commit)
    return Empty()


def _view(engine: "Engine") -> HeartbeatView:
    if not (current := engine.service(Heartbeats).current):
        return HeartbeatView()
    saved, request = current
    return HeartbeatView(
        host=host_of(request.address), every=saved.every, last_at=saved.last_at, last_error=saved.last_error
    )
