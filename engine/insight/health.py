"""An agent's health in one word, with the evidence for it."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from wakeful.engine.sources.schedules import ON_TIME
from wakeful.store.tasks import Tally

Word = Literal["late", "looping", "failing", "over_budget", "waiting", "paused", "unwired", "new", "healthy"]

LOOP_SHOWS_FOR = timedelta(hours=1)
LAST_TASK_FAILED = "Its last task failed."


class Evidence(NamedTuple):
    now: datetime
    wired: bool
    paused: bool
    engine_problem: str | None
    next_at: datetime | None
    tally: Tally
    open_signoffs: int
    loop: str | None
    """The cycle, if one was stopped at this agent within `LOOP_SHOWS_FOR`."""


def health(of: Evidence) -> tuple[Word, str]:
    tally = of.tally
    if not of.wired:
        return "unwired", "Nothing starts it yet."
    if of.paused:
        return "paused", "It takes no new tasks until it is resumed."
    if of.next_at and of.now - of.next_at > ON_TIME:
        return "late", f"It should have woken at {of.next_at.isoformat(timespec='seconds')}."
    if of.engine_problem:
        return "failing", of.engine_problem
    if of.loop:
        return "looping", of.loop
    if tally.last_failed and (tally.last_done is None or tally.last_failed >= tally.last_done):
        return "failing", LAST_TASK_FAILED
    if tally.retrying:
        return "failing", f"{_counted(tally.retrying, 'task')} waiting to be tried again."
    if tally.over_budget:
        return (
            "over_budget",
            f"It has reached its daily limit. {_counted(tally.over_budget, 'task')} waiting for tomorrow.",
        )
    if tally.needing_a_model:
        return "waiting", f"It needs a model. {_counted(tally.needing_a_model, 'task')} waiting until one is set up."
    if of.open_signoffs:
        return "waiting", f"{_counted(of.open_signoffs, 'sign-off')} waiting for a person."
    if tally.active_at is None:
        return "new", "It has not run yet."
    return "healthy", "Nothing is failing, late or waiting."


def _counted(count: int, noun: str) -> str:
    return f"1 {noun} is" if count == 1 else f"{count:,} {noun}s are"
