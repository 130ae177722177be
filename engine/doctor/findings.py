"""What a check finds."""

from collections.abc import Iterable
from typing import Literal

from wakeful.engine.ops.shapes import View

_MOST_NAMED = 5


class Finding(View):
    check: str
    verdict: Literal["ok", "warning", "problem"]
    why: str
    fix: str | None = None


def ok(check: str, why: str) -> Finding:
    return Finding(check=check, verdict="ok", why=why)


def warning(check: str, why: str, fix: str) -> Finding:
    return Finding(check=check, verdict="warning", why=why, fix=fix)


def problem(check: str, why: str, fix: str) -> Finding:
    return Finding(check=check, verdict="problem", why=why, fix=fix)


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
