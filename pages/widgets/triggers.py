"""When a subscriber wakes. Each kind of trigger is one function in `_KINDS`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import streamlit as st

from wakeful.engine.declarations.trigger import CLOCKS
from wakeful.engine.declarations.values import zones
from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import literal, rows, session
from wakeful.pages.widgets.form import Form, select
from wakeful.pages.widgets.senders import sender_of
from wakeful.pages.widgets.session import Item

_ANY = ">"
_CATCH_UP = {"once": "Run the last one missed", "skip": "Skip them"}


def edit(form: Form, ingresses: Sequence[Item]) -> None:
    saved = _kind_of(form.saved) or ("webhook" if ingresses else "daily")
    # Kept, so that an ingress made meanwhile does not change a half-filled form.
    saved = st.session_state.setdefault(f"{form.key}#kind", saved)
    kind = st.segmented_control(
        "Wake on", _KINDS, default=saved, required=True, format_func=lambda each: _KINDS[each][0], **form.widget("#")
    )
    if kind != saved:
        form.document.clear()
    _KINDS[kind][1](form, ingresses)
    form.problems.place(form.path)
    if kind in CLOCKS and kind in form.document:
        _preview(form.document)


def _kind_of(trigger: Mapping[str, Any]) -> str | None:
    tokens = (trigger.get("topic") or "").split(".")
    if tokens[0] == "hook" and len(tokens) > 2:
        return "webhook"
    return next((kind for kind in _KINDS if trigger.get(kind)), None)


def _webhook(form: Form, ingresses: Sequence[Item]) -> None:
    schemes = {each["name"]: each["scheme"] for each in ingresses}
    saved = _kind_of(form.saved) == "webhook"
    _, ingress, kind = form.saved["topic"].split(".", 2) if saved else ("hook", next(iter(schemes), None), _ANY)
    with form.field("topic"):
        left, right = st.columns(2)
        with left:
            ingress = select("Ingress", schemes, ingress, **form.widget("#ingress"))
        with right:
            kind = select(
                "Kind of delivery",
                [_ANY, *sender_of(schemes.get(ingress, "")).kinds],
                kind,
                format_func=lambda each: "Any" if each == _ANY else each,
                accept_new_options=True,
                help="Pick one or type your own. `*` stands for one word, as in `issues.*`.",
                **form.widget("#kind-of-delivery"),
            )
        if not ingress:
            session.link("connections", "Make an ingress first. This form will wait.", ":material/arrow_forward:")
            raise Invalid("Choose the ingress that receives the webhook.")
        form.put("topic", f"hook.{ingress}.{kind}", touched=True)
    rows.conditions(form, "where")


def _topic(form: Form, ingresses: Sequence[Item]) -> None:
    about = "`*` stands for one word, and a final `>` for the rest."
    form.text("topic", "Topic", placeholder="app.orders.created", help=about)
    rows.conditions(form, "where")
    form.flag("wake_on_self", "Wake on events that this agent caused, too")


def _clock(name: str, label: str, example: str, *, zoned: bool = False) -> Callable[[Form, Sequence[Item]], None]:
    def draw(form: Form, ingresses: Sequence[Item]) -> None:
        cells = st.columns(3 if zoned else 2)
        with cells[0]:
            form.text(name, label, placeholder=example)
        if zoned:
            with cells[1]:
                _zone(form)
        with cells[-1]:
            _catch_up(form)

    return draw


def _at(form: Form, ingresses: Sequence[Item]) -> None:
    zone, saved = session.zone(), form.saved.get("at")
    shown = (
        datetime.fromisoformat(saved).astimezone(zone).replace(tzinfo=None, second=0, microsecond=0) if saved else None
    )
    left, right = st.columns(2)
    with left, form.field("at"):
        chosen = st.datetime_input(f"Date and time ({zone.key})", shown, **form.widget("at"))
        form.put("at", chosen and chosen.replace(tzinfo=zone).isoformat(), touched=chosen != shown, blank=not chosen)
    with right:
        _catch_up(form)


def _zone(form: Form) -> None:
    # A saved schedule with no zone is in UTC. A new one starts in the viewer's.
    was_zoned = _kind_of(form.saved) in ("cron", "daily")
    shown = form.saved.get("tz", "UTC") if was_zoned else session.zone().key
    chosen = select("Time zone", zones().values(), shown, **form.widget("tz"))
    form.put("tz", chosen, touched=chosen != shown or not was_zoned, blank=chosen == "UTC")


def _catch_up(form: Form) -> None:
    form.choice("catch_up", "If times are missed", _CATCH_UP, "once", format_func=_CATCH_UP.get)


def _preview(trigger: Mapping[str, Any]) -> None:
    try:
        slots = session.call("schedule/preview", **trigger)
    except Invalid:
        return  # The check of the whole agent says why, beside the field.
    times = "  ·  ".join(map(session.local, slots["next"])) or "never"
    literal.text(slots["words"], strong=True, quiet=f"Next ({session.zone().key}): {times}")


_KINDS: dict[str, tuple[str, Callable[[Form, Sequence[Item]], None]]] = {
    "webhook": ("A webhook", _webhook),
    "topic": ("A topic", _topic),
    "daily": ("Daily", _clock("daily", "Time of day", "08:00", zoned=True)),
    "every": ("An interval", _clock("every", "Every", "15m")),
    "cron": ("Cron", _clock("cron", "Cron line", "0 9 * * 1-5", zoned=True)),
    "at": ("One time", _at),
}
