"""When a subscriber wakes. Each kind of trigger is one function in `_KINDS`."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import streamlit as st

from wakeful.engine.declarations.trigger import CLOCKS
from wakeful.pages.widgets import clocks, literal
from wakeful.pages.widgets.agent_form import sources
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form


class _Kind(NamedTuple):
    title: str
    draw: Callable[[Form, Offers], None]
    needs_a_source: bool = False


def edit(form: Form, offers: Offers) -> bool:
    """True if it wakes on a topic's events."""
    usual = offers.kind if offers.kind in _KINDS else "webhook" if offers.ingresses else "daily"
    saved = _kind_of(form.saved) or usual
    # Kept, so that an ingress made meanwhile does not change a half-filled form.
    saved = st.session_state.setdefault(f"{form.key}#kind", saved)
    offered = [
        name for name, kind in _KINDS.items() if name == saved or not kind.needs_a_source or offers.sources(name)
    ]
    kind = st.segmented_control(
        "Wake on",
        offered,
        default=saved,
        required=True,
        format_func=lambda each: _KINDS[each].title,
        help="More are offered once there is a collection, folder, poll, mailbox or NATS stream.",
        **form.widget("#"),
    )
    if kind != saved:
        form.document.clear()
    _KINDS[kind].draw(form, offers)
    form.problems.place(form.path)
    return kind not in (*CLOCKS, "manual")


def _kind_of(trigger: Mapping[str, Any]) -> str | None:
    if topic := trigger.get("topic"):
        return sources.kind_of(topic)
    return next((kind for kind in _KINDS if trigger.get(kind)), None)


def _manual(form: Form, offers: Offers) -> None:
    form.put("manual", value=True, touched=True)
    literal.quiet("It waits to be given a task: from its page, through the API, or by another agent.")


_KINDS = {
    "webhook": _Kind("A webhook", sources.webhook),
    "record": _Kind("A record", sources.record, needs_a_source=True),
    "file": _Kind("A file", sources.file, needs_a_source=True),
    "poll": _Kind("A poll", sources.poll, needs_a_source=True),
    "mail": _Kind("Mail", sources.mail, needs_a_source=True),
    "nats": _Kind("NATS", sources.nats, needs_a_source=True),
    "topic": _Kind("A topic", sources.topic),
    "daily": _Kind("Daily", clocks.typed("daily", "Time of day", "08:00", zoned=True)),
    "every": _Kind("An interval", clocks.typed("every", "Every", "15m")),
    "cron": _Kind("Cron", clocks.typed("cron", "Cron line", "0 9 * * 1-5", zoned=True)),
    "at": _Kind("One time", clocks.at),
    "manual": _Kind("When asked", _manual),
}
