"""The filters of Activity. Each is kept in the URL, and together they make one `q`."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import streamlit as st

from wakeful.engine.insight.volume import KINDS
from wakeful.pages.widgets import layout, session

_DATES = "Between dates"
_LATELY = {
    "Last hour": timedelta(hours=1),
    "Last 24 hours": timedelta(days=1),
    "Last 7 days": timedelta(days=7),
    "Last 30 days": timedelta(days=30),
}
_FAILURES = (
    *(f"{noun}.failed" for noun in ("task", "run", "step", "effect", "poll.%", "mailbox.%", "stream.%", "channel.%")),
    *("effect.unknown", "run.interrupted", "signoff.expired", "slot.missed", "ingress.%", "loop.%"),
)
_SMALL_STEPS = ("run.%", "step.%", "task.started", "agent.started", "agent.completed", "agent.failed")
_SEARCHED = ("title", "detail", "topic", "actor")


def draw() -> str:
    cells = layout.filters([3, 2, 1.6, 1.8])
    with cells[0]:
        text = _typed("Text", "text", placeholder="Any", type="search")
    with cells[1]:
        agent = _typed("Agent", "agent", placeholder="Any", type="search")
    kind = cells[2].selectbox("Kind", KINDS, None, key="kind", placeholder="Any", bind="query-params")
    when = cells[3].selectbox("When", [*_LATELY, _DATES], None, key="when", placeholder="Any time", bind="query-params")
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        failures = st.toggle("Failures only", key="failures", bind="query-params")
        steps = st.toggle("Every step", key="steps", bind="query-params")
        hint = "A condition of your own, such as task = 12"
        own = _typed("Condition", "q", placeholder=hint, label_visibility="collapsed")
        times = _between() if when == _DATES else [when and _time(">=", datetime.now(UTC) - _LATELY[when])]
    terms = [
        text and " or ".join(f"{field} ilike {session.quoted(f'%{_exactly(text)}%')}" for field in _SEARCHED),
        agent and f"agent = {session.quoted(agent)}",
        kind and _any_of(f"{noun}.%" for noun in KINDS[kind]),
        *times,
        failures and _any_of(_FAILURES),
        not steps and f"not ({_any_of(_SMALL_STEPS)})",
        own,
    ]
    return " and ".join(f"({term})" for term in terms if term)


def _typed(label: str, key: str, **options: Any) -> str:
    typed: str = st.text_input(label, key=key, bind="query-params", **options)
    return typed.strip()


def _between() -> list[str | None]:
    def day(label: str, key: str) -> date | None:
        return st.date_input(label, None, date(2000, 1, 1), date(2200, 1, 1), key=key, width=150, bind="query-params")

    first, last = day("From", "since"), day("To", "until")
    return [
        _time(">=", _start_of(first)) if first else None,
        _time("<", _start_of(last + timedelta(days=1))) if last else None,
    ]


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time(), session.zone())


def _time(comparison: str, moment: datetime) -> str:
    return f"time {comparison} '{moment.isoformat(timespec='seconds')}'"


def _any_of(topics: Iterable[str]) -> str:
    return " or ".join(f"topic like '{topic}'" for topic in topics)


def _exactly(text: str) -> str:
    return re.sub(r"[\\%_]", r"\\\g<0>", text)
