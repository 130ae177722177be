"""How much happened when, by kind."""

from collections import Counter
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from wakeful.engine.ops.shapes import View
from wakeful.store.activity import Lines

KINDS = {
    "Events": (
        *("hook", "app", "record", "file", "poll", "mail", "nats", "desk", "knowledge"),
        *("ingress", "mailbox", "stream", "event"),
    ),
    "Schedules": ("clock", "slot"),
    "Tasks": ("task", "run", "step", "loop"),
    "Sign-offs": ("signoff",),
    "Requests": ("effect",),
    "Changes": ("audit", "agent"),
}
"""Each kind of line, with the first tokens of its topics."""
OTHER = "Other"

_KIND_OF = {noun: kind for kind, nouns in KINDS.items() for noun in nouns}
_MOST_PERIODS = 90
_WIDTHS = [
    *(timedelta(minutes=each) for each in (1, 5, 15, 30)),
    *(timedelta(hours=each) for each in (1, 3, 6, 12)),
    *(timedelta(days=each) for each in (1, 7, 28, 364)),
]


class Period(View):
    start: datetime
    end: datetime
    kind: str
    lines: int


class Volume(View):
    total: int
    items: list[Period]
    """Oldest first. A period in which a kind had no lines is left out."""


def volume(lines: Lines, zone: ZoneInfo) -> Volume:
    if not (span := lines.span()):
        return Volume(total=0, items=[])
    first, last = span
    width = next((each for each in _WIDTHS if (last - first) / each <= _MOST_PERIODS), _WIDTHS[-1])
    counts: Counter[tuple[datetime, str]] = Counter()
    for start, noun, count in lines.count(width, last.astimezone(zone).utcoffset() or timedelta()):
        counts[start, _KIND_OF.get(noun, OTHER)] += count
    periods = [
        Period(start=start, end=start + width, kind=kind, lines=n) for (start, kind), n in sorted(counts.items())
    ]
    return Volume(total=counts.total(), items=periods)
