"""What the sections for polls and for mailboxes share: each one's card, and the fields that both have."""

from collections.abc import Callable

import streamlit as st

from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import clocks, literal, live, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_CLOCKS = {"every": ("Every", "15m"), "daily": ("Daily", "08:00"), "cron": ("Cron", "0 9 * * 1-5")}


def section(noun: str, fields: Callable[[Form], None], about: Callable[[Item], str], empty: tuple[str, str]) -> None:
    frame = Section(noun, empty, "It stops looking and forgets what it saw. Its events stay.")
    frame.draw(live.watch(frame.items), lambda each: _card(frame, each, about(each)), lambda form: _form(form, fields))


def schedule(form: Form, usual: str) -> None:
    with form.within("schedule") as clock:
        saved = next((kind for kind in _CLOCKS if kind in clock.saved), None if clock.saved else "every")
        kind = st.segmented_control(
            "Look",
            _CLOCKS,
            default=saved,
            required=True,
            format_func=lambda each: _CLOCKS[each][0],
            **clock.widget("#"),
        )
        if kind != saved:
            clock.document.clear()
        if kind == "every":
            clock.text(kind, "Time between looks", placeholder=usual)
            clock.document.setdefault(kind, usual)
        elif kind:
            clock.text(kind, "Time of day" if kind == "daily" else "Cron line", placeholder=_CLOCKS[kind][1])
            clocks.zone(clock)
        clock.problems.place(clock.path)


def _form(form: Form, fields: Callable[[Form], None]) -> None:
    fields(form)
    form.flag("backfill", "Make events of what is there already", help="Otherwise the first look is only a baseline.")


def _card(frame: Section, lookout: Item, about: str) -> None:
    name, state = lookout["name"], lookout["state"]
    frame.header(name, f"{about}\n{lookout['schedule']}. Its topic is {lookout['topic']}", state)
    if state in ("failing", "late", "waiting"):
        literal.alert(lookout["why"], "warning" if state == "waiting" else "error")
    literal.quiet(_history(lookout))
    with st.container(horizontal=True):
        asked = session.may(f"{frame.noun}/look", name) and st.button("Look now", f"look-{frame.noun}-{name}")
        frame.edit_button(lookout["declaration"])
    frame.next_step(name, lookout["topic"].partition(".")[0])
    if asked:
        _look(frame.noun, name)


def _history(lookout: Item) -> str:
    last, following = (lookout[each] and session.local(lookout[each]) for each in ("last_success_at", "next_at"))
    lines = [f"Last success: {last or 'none yet'}. Next look: {following or 'none'}. Events: {lookout['events']:,}."]
    if lookout["last_error"]:
        said = "" if lookout["last_error"] == lookout["why"] else f" {lookout['last_error']}"
        lines.append(f"Last error: {session.local(lookout['last_error_at'])}.{said}")
    return "\n".join(lines)


def _look(noun: str, name: str) -> None:
    try:
        with st.spinner("Looking"):
            session.call(f"{noun}/look", name=name)
    except Refusal as refusal:
        literal.alert(refusal.message)
    else:
        st.rerun()
