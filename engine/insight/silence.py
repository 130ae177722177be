"""Whether a source is far quieter than its own past."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from itertools import pairwise

Hours = Mapping[int, int]
"""Events in each hour, by the hour's number since the epoch."""

REMEMBERED = timedelta(weeks=8)

_WEEK = 7 * 24
_WEEKS_COMPARED = 4
_TELLING = 10
"""Fewer events, or fewer hours with any, prove nothing."""
_GAPS = 3


def hour_of(moment: datetime) -> int:
    return int(moment.timestamp() // 3600)


def start_of(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * 3600, UTC)


def unusual(hours: Hours, now: datetime) -> str | None:
    """What makes the present silence unlike the past, if anything does."""
    if not hours:
        return None
    first, last, current = min(hours), max(hours), hour_of(now)
    # An hour is left off each end, so that a change of the clocks raises no alarm.
    quiet = range(last + 2, min(current - 1, last + _WEEK))
    if not quiet or last - first < _WEEK:
        return None
    weeks = range(1, min(_WEEKS_COMPARED, (quiet.start - first) // _WEEK) + 1)
    fewest = min(sum(hours.get(hour - week * _WEEK, 0) for hour in quiet) for week in weeks)
    if len(weeks) > 1 and fewest >= _TELLING:
        return f"The same hours brought at least {fewest:,} events in each of the last {len(weeks)} weeks."
    longest = max(later - earlier for earlier, later in pairwise(sorted(hours)))
    if len(hours) >= _TELLING and current - last > _GAPS * longest:
        return f"Until then, it was never quiet for more than {longest + 1:,} hours."
    return None
