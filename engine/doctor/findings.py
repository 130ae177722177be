"""What a check finds."""

from typing import Literal

from wakeful.engine.ops.shapes import View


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
