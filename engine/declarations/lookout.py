"""What polls and mailboxes have in common: a name, a schedule and a baseline."""

from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.trigger import CLOCKS, Trigger
from wakeful.engine.declarations.values import Name


def _clock(trigger: Trigger) -> Trigger:
    if others := sorted(trigger.model_dump(exclude_defaults=True).keys() - {*CLOCKS, "tz"}):
        raise ValueError(f"A schedule has no {others[0]}. Give cron, daily, every or at, and perhaps tz.")
    return trigger


Schedule = Annotated[Trigger, AfterValidator(_clock)]


class Watching(Declared):
    noun: ClassVar[str]
    defining: ClassVar[set[str]]
    """The fields that say what is watched. Changing one starts a new baseline."""

    name: Name
    """The middle of its topic."""
    schedule: Schedule
    """When to look, written as a clock trigger: `{"every": "15m"}`, or `cron`, `daily` or `at`."""
    backfill: bool = False
    """Make events of what the first look finds. Otherwise that is only the baseline."""

    @classmethod
    def key_of(cls, name: str) -> str:
        return f"{cls.noun}:{name}"

    @property
    def watched(self) -> dict[str, Any]:
        return self.model_dump(include=self.defining)
