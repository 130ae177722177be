"""Triggers on the clock: when, with what input, and unless what."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any

import streamlit as st

from wakeful.engine.declarations.values import zones
from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import literal, rows, session
from wakeful.pages.widgets.agent_form import sources
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form, select

_CATCH_UP = {"once": "Run the last one missed", "skip": "Skip them"}


def typed(name: str, label: str, example: str, *, zoned: bool = False) -> Callable[[Form, Offers], None]:
    def draw(form: Form, offers: Offers) -> None:
        cells = st.columns(3 if zoned else 2)
        with cells[0]:
            form.text(name, label, placeholder=example)
        if zoned:
            with cells[1]:
                zone(form)
        with cells[-1]:
            _catch_up(form)
        _rest(form, offers)

    return draw


def at(form: Form, offers: Offers) -> None:
    left, right = st.columns(2)
    with left:
        moment(form, "at")
    with right:
        _catch_up(form)
    _rest(form, offers)


def moment(form: Form, name: str) -> None:
    """A date and time, in the viewer's zone."""
    here, saved = session.zone(), form.saved.get(name)
    shown = (
        datetime.fromisoformat(saved).astimezone(here).replace(tzinfo=None, second=0, microsecond=0) if saved else None
    )
    with form.field(name):
        chosen = st.datetime_input(f"Date and time ({here.key})", shown, **form.widget(f"{name}#moment"))
        form.put(name, chosen and chosen.replace(tzinfo=here).isoformat(), touched=chosen != shown, blank=not chosen)


def zone(form: Form) -> None:
    # A saved schedule with no zone is in UTC. A new one starts in the viewer's.
    was_zoned = bool(form.saved.get("cron") or form.saved.get("daily"))
    shown = form.saved.get("tz", "UTC") if was_zoned else session.zone().key
    chosen = select("Time zone", zones().values(), shown, **form.widget("tz"))
    form.put("tz", chosen, touched=chosen != shown or not was_zoned, blank=chosen == "UTC")


def preview(trigger: Mapping[str, Any]) -> None:
    """A schedule in words, and its next times."""
    try:
        slots = session.call("schedule/preview", **trigger)
    except Invalid:
        return  # The check of the whole agent says why, beside the field.
    here = session.zone()
    times = "  ·  ".join(f"{slot.astimezone(here):%a} {session.local(slot)}" for slot in slots["next"]) or "never"
    literal.text(slots["words"], strong=True, quiet=f"Next ({here.key}): {times}")


def _catch_up(form: Form) -> None:
    form.choice("catch_up", "If times are missed", _CATCH_UP, "once", format_func=_CATCH_UP.get)


def _rest(form: Form, offers: Offers) -> None:
    in_words = st.container()
    rows.fields(form, "input", "fixed input", typed=True)
    if form.document.get("input"):
        literal.quiet(f"Templates quote these as {{{{ event.data.{next(iter(form.document['input']))} }}}}.")
    about = "A deadline, as in: no vendor file by 07:00."
    form.part("unless", "Only if an expected event has not come", partial(_unless, offers=offers), help=about)
    with in_words:
        preview(form.document)


def _unless(form: Form, offers: Offers) -> None:
    left, right = st.columns([2, 1])
    with left:
        sources.pick_topic(form, offers, "Expected topic")
    with right:
        form.text("within", "Within the last", placeholder="12h")
    sources.conditions(form, offers)
