"""Sizes, ages and lists as a person would say them, and when a disk counts as nearly full."""

from collections.abc import Iterable

LOW_ON_SPACE = 2 * 10**9
OUT_OF_SPACE = 200 * 10**6

_MOST_NAMED = 5
_SIZES = (("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("KB", 10**3))
_AGES = (("days", 86_400), ("h", 3600), ("min", 60))


def size(count: int) -> str:
    unit, each = next((pair for pair in _SIZES if count >= pair[1]), _SIZES[-1])
    return f"{count / each:,.1f} {unit}"


def age(seconds: float) -> str:
    unit, each = next((pair for pair in _AGES if seconds >= 2 * pair[1]), ("s", 1))
    return f"{seconds // each:,.0f} {unit}"


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
