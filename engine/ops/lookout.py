"""What the ops on polls and on mailboxes both give."""

from datetime import datetime, timedelta
from typing import Any, Literal

from wakeful.engine.insight.wording import trigger_in_words
from wakeful.engine.ops.shapes import View
from wakeful.engine.sources.lookouts import OpenLookout
from wakeful.store.lookouts import Lookout

State = Literal["new", "healthy", "waiting", "failing", "late", "done"]

_LATE = timedelta(minutes=10)


class LookoutView(View):
    name: str
    topic: str
    state: State
    why: str
    """The state, in words."""
    schedule: str
    next_at: datetime | None
    last_success_at: datetime | None
    last_error: str | None
    last_error_at: datetime | None
    events: int
    """How many it has made."""
    declaration: dict[str, Any]
    """As it was saved."""


def described(lookout: OpenLookout, now: datetime) -> dict[str, Any]:
    """The fields of a view."""
    state, why = _state(lookout.saved, now)
    return vars(lookout.saved) | {
        "name": lookout.declared.name,
        "topic": lookout.offered.topic,
        "state": state,
        "why": why,
        "schedule": trigger_in_words(lookout.declared.schedule),
    }


def _state(saved: Lookout, now: datetime) -> tuple[State, str]:
    if saved.held_until and saved.held_until > now:
        return "waiting", "It is waiting for the server's rate limit to end."
    if saved.failures:
        return "failing", str(saved.last_error)
    if saved.next_at and now - saved.next_at > _LATE:
        return "late", f"The look that was due at {saved.next_at.isoformat(timespec='seconds')} has not finished."
    if saved.last_success_at is None or saved.last_success_at < saved.saved_at:
        return "new", "It has not finished a look since it was saved."
    if saved.next_at is None:
        return "done", "Its schedule has no more times."
    return "healthy", "Its last look went well."
