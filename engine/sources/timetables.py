"""The slots of a clock trigger, as an APScheduler trigger.

APScheduler's own cron trigger counts weekdays from Monday, joins day and weekday with AND, and
fires twice in a repeated hour. cronsim follows Debian's cron.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim

from wakeful.engine.declarations.trigger import Trigger


class Timetable(BaseTrigger):
    def __init__(self, trigger: Trigger, anchor: datetime) -> None:
        """`every` counts from the anchor, which may be any one of its slots."""
        self._trigger = trigger
        self._anchor = anchor

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The slots later than a moment, in UTC."""
        # In the second pass of a repeated hour cronsim offers the first, which is past. Python
        # compares two times in one zone by the wall clock, so only UTC can tell them apart.
        moment = moment.astimezone(UTC)
        return (slot for slot in (each.astimezone(UTC) for each in self._from(moment)) if slot > moment)

    def next_after(self, moment: datetime) -> datetime | None:
        return next(self.after(moment), None)

    def last_by(self, moment: datetime, known: datetime) -> datetime:
        """The latest slot up to a moment, given an earlier one. It does not walk a long gap."""
        last, reach = known, timedelta(seconds=1)
        while last == known and reach / 2 < moment - known:
            for slot in self.after(max(known, moment - reach)):
                if slot > moment:
                    break
                last = slot
            reach *= 2
        return last

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        return self.next_after(now)

    def _from(self, moment: datetime) -> Iterator[datetime]:
        trigger = self._trigger
        if every := trigger.every:
            return (self._anchor + every * beat for beat in count((moment - self._anchor) // every))
        if trigger.at:
            return iter([trigger.at])
        hour, _, minute = (trigger.daily or "").partition(":")
        return CronSim(trigger.cron or f"{minute} {hour} * * *", moment.astimezone(ZoneInfo(trigger.tz)))
