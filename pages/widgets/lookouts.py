"""What the sections for polls and for mailboxes share: the list, each one's state, and the form's frame."""

from collections.abc import Callable
from uuid import uuid4

import streamlit as st

from wakeful.engine.declarations.values import zones
from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import layout, literal, live, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.session import Item

_CLOCKS = {"every": ("Every", "15m"), "daily": ("Daily", "08:00"), "cron": ("Cron", "0 9 * * 1-5")}


def section(noun: str, fields: Callable[[Form], None], about: Callable[[Item], str], empty: tuple[str, str]) -> None:
    listed, new = st.columns([3, 2], gap="large")
    lookouts = live.watch(lambda: session.items(f"{noun}/list", limit=1000))
    with new, st.container(border=True, key=f"form-{noun}"):
        _form(noun, fields, [each["name"] for each in lookouts])
    with listed:
        for lookout in lookouts:
            with st.container(border=True, key=f"{noun}-{lookout['name']}"):
                _card(noun, lookout, about(lookout))
        if not lookouts:
            layout.empty(*empty)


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
            clock.choice("tz", "Time zone", zones().values(), "UTC")
        clock.problems.place(clock.path)


def _form(noun: str, fields: Callable[[Form], None], taken: list[str]) -> None:
    put = f"{noun}/put"
    key = making.form_for(put).key
    form = Form(key, st.session_state.get(f"{key}#saved", {}))
    st.subheader(f"{'Edit' if form.saved else 'New'} {noun}", anchor=False)
    form.text("name", f"{noun.capitalize()} name", disabled=bool(form.saved))
    fields(form)
    form.flag("backfill", "Make events of what is there already", help="Otherwise the first look is only a baseline.")
    making.submit(form, put, f"{'Replace' if form.document.get('name') in taken else 'Save'} {noun}")
    if form.saved:
        st.button("Cancel", f"{key}#cancel", on_click=_edit, args=(noun, {}), type="tertiary")


def _edit(noun: str, declaration: Item) -> None:
    st.session_state[f"form for {noun}/put"] = key = uuid4().hex
    st.session_state[f"{key}#saved"] = declaration


def _card(noun: str, lookout: Item, about: str) -> None:
    name, state = lookout["name"], lookout["state"]
    with st.container(horizontal=True, vertical_alignment="center"):
        literal.text(name, strong=True, quiet=f"{about}\n{lookout['schedule']}. Its topic is {lookout['topic']}")
        layout.status(state)
    if state in ("failing", "late", "waiting"):
        literal.alert(lookout["why"], "warning" if state == "waiting" else "error")
    literal.quiet(_history(lookout))
    with st.container(horizontal=True):
        asked = st.button("Look now", f"look-{noun}-{name}")
        st.button("Edit", f"edit-{noun}-{name}", on_click=_edit, args=(noun, lookout["declaration"]))
        if layout.confirmed("Delete", f"{noun} {name}", "It stops looking and forgets what it saw. Its events stay."):
            making.delete(f"{noun}/delete", name, f"{noun}/put")
    if asked:
        _look(noun, name)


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
