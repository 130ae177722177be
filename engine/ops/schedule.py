"""Ops on schedules."""

from datetime import datetime
from itertools import islice
from typing import Self

from pydantic import Field, model_validator

from wakeful.engine.declarations.trigger import Trigger
from wakeful.engine.declarations.values import Time
from wakeful.engine.insight.wording import trigger_in_words
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import View
from wakeful.engine.sources.timetables import Timetable


class Preview(Trigger):
    """A clock trigger, and which of its slots to show."""

    after: Time | None = None
    """Default: now."""
    count: int = Field(5, ge=1, le=1000)
    """How many slots."""

    @model_validator(mode="after")
    def _on_the_clock(self) -> Self:
        if not self.on_the_clock:
            raise ValueError("Only a clock has a schedule. Give cron, daily, every or at.")
        return self


class Slots(View):
    next: list[datetime]
    words: str


@op("schedule/preview", for_agents=True)
def preview(call: Reading, args: Preview) -> Slots:
    """A schedule in words, and its next times."""
    after = args.after or call.engine.clock()
    return Slots(next=list(islice(Timetable(args, after).after(after), args.count)), words=trigger_in_words(args))
