"""Small forms that call one op. Those that make something start afresh once it is made."""

from uuid import uuid4

import streamlit as st

from wakeful.engine.refusals import Problem, Refusal
from wakeful.pages.widgets import literal, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.form import forget as forget_typing
from wakeful.pages.widgets.session import Item


def form_for(slot: str) -> Form:
    """A slot is the op's name, with more added where a page has several forms for one op."""
    return Form(*st.session_state.setdefault(f"form for {slot}", (uuid4().hex, {})))


def start(slot: str, saved: Item) -> None:
    """Forget what is typed, and show `saved` instead."""
    # Hidden widgets keep their values, and one of these may be a secret.
    forget_typing(form_for(slot).key)
    st.session_state[f"form for {slot}"] = uuid4().hex, saved


def send(form: Form, op: str) -> Item | None:
    """The op's answer, or None once what is wrong is shown beside its field."""
    if form.problems.unreadable:
        form.problems.show(form.problems.unreadable)
        return None
    try:
        return session.call(op, **form.document)
    except Refusal as refusal:
        form.problems.show(refusal.problems or [Problem("", refusal.message)])
        return None


def test(form: Form, op: str, doing: str) -> None:
    """Try what is typed, without saving it, and say how that went."""
    with st.spinner(doing):
        tested = send(form, op)
    if tested:
        verdict(tested)


def verdict(tested: Item) -> None:
    literal.alert(tested["why"], "success" if tested["ok"] else "error")


def submit(form: Form, op: str, label: str, *remember: str, slot: str | None = None) -> None:
    """The button that calls the op. `just_made` then has its answer, and the fields to `remember`."""
    slot = slot or op
    if st.button(label, slot, type="primary") and (made := send(form, op)) is not None:
        session.visit()[slot] = {name: form.document.get(name) for name in ("name", *remember)} | made
        start(slot, {})
        st.rerun()


def just_made(slot: str, name: str | None = None) -> Item | None:
    """What the form last made, until the viewer leaves the page. With `name`, only if it is that one."""
    made: Item | None = session.visit().get(slot)
    return made if made and name in (None, made["name"]) else None


def forget(slot: str, name: str) -> None:
    """For when it is deleted."""
    if just_made(slot, name):
        del session.visit()[slot]
    if form_for(slot).saved.get("name") == name:
        start(slot, {})
