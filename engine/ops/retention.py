"""Ops on retention."""

from datetime import datetime, timedelta

from pydantic import field_validator

from wakeful.engine import needs
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Duration
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Id, Nothing, View
from wakeful.engine.retention import Retention
from wakeful.store import causes, expired, history, sweeping
from wakeful.store.desks import Message
from wakeful.store.events import Event
from wakeful.store.reader import Reader
from wakeful.store.tasks import Task


class Age(Declared):
    age: Duration | None
    """How long finished history is kept, such as `90d`. Null keeps everything."""

    @field_validator("age")
    @classmethod
    def _long_enough(cls, age: timedelta | None) -> timedelta | None:
        if age and age < timedelta(minutes=1):
            raise ValueError("The shortest is 1m.")
        return age


class RetentionView(View):
    age: str | None
    """Null if everything is kept."""
    expired_before: datetime | None
    """Finished history from before this may be gone. Null if nothing has ever expired."""
    deleted: int
    """Rows, in all."""
    sweeping: bool
    """Whether this node is sweeping now."""
    problem: str | None
    """Why this node's last sweep failed, if it did."""


class Freed(View):
    rows: int = 0
    bytes: int = 0
    """An estimate."""
    tasks: int = 0
    events: int = 0
    """Lines of the log."""
    messages: int = 0
    held_after: Id | None = None
    """The event after which the whole log stays, since a workflow that it wakes may yet wait for any."""


@op("retention/get")
def get(call: Reading, args: Nothing) -> RetentionView:
    """The age at which finished history expires, and how far it has."""
    return _view(call.engine.service(Retention), call.reader)


@op("retention/put")
def put(call: Writing, args: Age) -> RetentionView:
    """Set the age at which finished history is deleted for good. The sweep begins at once."""
    call.caller.require_everything("set the retention")
    (retention := call.engine.service(Retention)).put(call.commit, args.age)
    return _view(retention, call.commit)


@op("retention/preview")
def preview(call: Reading, args: Age) -> Freed:
    """What an age would delete if it were set now, over all agents. Nothing is changed."""
    if args.age is None:
        return Freed()
    reader = call.reader.unnarrowed()
    wanted = needs.needs(call.engine, reader, call.engine.clock() - args.age)
    weights = {
        rule.model: sweeping.weigh(reader, rule) for rule in history.rules(reader.database, wanted, foreseen=True)
    }
    held = causes.outline(reader, wanted.after_ids.get(needs.ANY_TOPIC, 0))
    return Freed(
        rows=sum(each.rows for each in weights.values()),
        bytes=min(sum(each.bytes for each in weights.values()), reader.size().bytes),
        tasks=weights[Task].rows,
        events=weights[Event].rows,
        messages=weights[Message].rows,
        held_after=str(held.id) if held and held.time < wanted.before else None,
    )


def _view(retention: Retention, reader: Reader) -> RetentionView:
    return RetentionView.of(
        vars(expired.policy(reader)) | {"sweeping": retention.is_sweeping, "problem": retention.problem}
    )
