"""Backtesting a declaration before it is saved: over what has happened, or on one event."""

import re
from concurrent.futures import Future, wait
from contextlib import suppress
from copy import deepcopy
from typing import Any

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.refusals import Refusal
from wakeful.engine.routing import templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.pages.widgets import background, layout, literal, session
from wakeful.pages.widgets.agent_form import backtest_report, calls
from wakeful.pages.widgets.session import Item

_LOOK_EVERY_SECONDS = 0.2
_PERIODS = {"1h": "The last hour", "1d": "The last day", "7d": "The last week", "30d": "The last 30 days"}
_ONE_EVENT = "one"
_STAGES = {"routing": "Routing events", "running": "Running tasks"}


def draw(declaration: Item) -> None:
    """It calls no op until its button is pressed."""
    if session.may("agent/backtest"):
        layout.panel("Backtest before you save", "backtest", lambda: _panel(declaration))


def _panel(declaration: Item) -> None:
    state: dict[str, Any] = session.visit().setdefault("backtest", {})
    literal.quiet("See who would wake, and what they would write and send. Nothing is written, and nothing is sent.")
    labels = _PERIODS | {_ONE_EVENT: "One event, pasted in"}
    with st.container(horizontal=True):
        over = st.selectbox("Run it over", labels, 2, format_func=labels.__getitem__, key="backtest#over")
        sample = _sample_size() if calls.asks_a_model(declaration) and session.may("model/test") else 0
    pasted = _paste(declaration) if over == _ONE_EVENT else None
    try:
        if st.button("Try it" if pasted else "Run backtest", icon=":material/history:"):
            state.clear()
            history: Item = {"since": over}
            if pasted:
                history = {"event": {"topic": pasted[0], "data": documents.parse(pasted[1].encode(), "The data")}}
            state["of"] = deepcopy(declaration)
            state["call"] = background.start("agent/backtest", agent=state["of"], sample=sample, **history)
        if "call" in state:
            result = _await(state["call"])
            if state["of"] != declaration:
                literal.alert("The agent has been edited since this backtest. Run it again.", "warning")
            backtest_report.draw(result)
    except Refusal as refusal:
        literal.alert(refusal.message)


def _sample_size() -> int:
    about = "These calls are real, and are charged to the agent's budget."
    return int(st.number_input("Tasks to call the model for", 0, 10, key="backtest#sample", help=about))


def _paste(declaration: Item) -> tuple[str, str]:
    heard = (each for each in declaration.get("subscribers") or () if (each.get("trigger") or {}).get("topic"))
    first = next(heard, {"trigger": {"topic": "app.sample"}})
    topic = st.text_input("Event topic", re.sub(r"[*>]", "sample", first["trigger"]["topic"]))
    return topic, st.text_area("Event data, as JSON", documents.dump(_sample_for(first), indent=2).decode(), 160)


def _sample_for(subscriber: Item) -> Item:
    """Data with each field that its templates quote, and each value that its filter asks for."""
    fields: dict[tuple[str, ...], Any] = {}
    with suppress(TemplateError):  # The form says what is wrong with it.
        fields = {path[2:]: "sample" for path in templates.paths_in(subscriber) if path[:2] == ("event", "data")}
    where = subscriber["trigger"].get("where") or {}
    fields |= {tuple(path.split(".")): value for path, value in where.items() if not isinstance(value, dict)}
    data: Item = {}
    # The longest first, so that a field that holds others is an object.
    for *outer, last in sorted(filter(None, fields), key=lambda path: (-len(path), path)):
        place = data
        for key in outer:
            place = place.setdefault(key, {})
        place.setdefault(last, fields[*outer, last])
    return data


def _await(call: Future[Item]) -> Item:
    place = st.empty()
    while wait([call], _LOOK_EVERY_SECONDS).not_done:
        now = session.call("agent/backtest_progress")
        if now["total"]:
            share = (list(_STAGES).index(now["stage"]) + now["done"] / now["total"]) / len(_STAGES)
            place.progress(min(share, 1.0), f"{_STAGES[now['stage']]}: {now['done']:,} of {now['total']:,}")
        else:
            place.progress(0, "Starting")
    place.empty()
    return call.result()
