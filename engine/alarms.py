"""APScheduler, as the engine's alarm clock.

An alarm only says "look now". What is due is decided in the writer, from the store and the
engine's own clock, so an alarm that is early, late or doubled does no harm.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.date import DateTrigger
from apscheduler.triggers.interval import IntervalTrigger

PULSE_SECONDS = 10


class Alarms:
    def __init__(self, ring: Callable[[], object]) -> None:
        self._ring = ring
        # By default a fire that is a second late is dropped.
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})

    def start(self) -> None:
        """Start ringing, on the running loop."""
        # The pulse shows that the clock and store work, and notices a machine that has been asleep.
        self.follow("pulse", IntervalTrigger(seconds=PULSE_SECONDS, timezone=UTC))
        self._scheduler.start()

    def stop(self) -> None:
        self._scheduler.shutdown(wait=False)

    def follow(self, name: str, trigger: BaseTrigger | None) -> None:
        with suppress(JobLookupError):
            self._scheduler.remove_job(name)
        if trigger is not None:
            self._scheduler.add_job(self._rung, trigger, id=name, max_instances=2)

    def ring_at(self, name: str, moment: datetime) -> None:
        self.follow(name, DateTrigger(moment))

    async def _rung(self) -> None:
        self._ring()
