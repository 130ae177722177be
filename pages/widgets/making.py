"""Small forms that make one thing, and start afresh once it is made."""

from uuid import uuid4

import streamlit as st

from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.session import Item


def form_for(op: str) -> Form:
    return Form(st.session_state.setdefault(f"form for {op}", uuid4().hex), {})


def submit(form: Form, op: str, label: str, *remember: str) -> None:
    """The button that calls the op. `just_made` then has its answer, and the fields to `remember`."""
    if not st.button(label, op, type="primary"):
        return
    if form.problems.unreadable:
        form.problems.show(form.problems.unreadable)
        return
    try:
        made = session.call(op, **form.document)
    except Refusal as refusal:
        form.problems.show_refusal(refusal)
        return
    session.visit()[op] = {name: form.document.get(name) for name in remember} | made
    # Hidden widgets keep their values, and one of these may be a secret.
    for key in [f"form for {op}", *(key for key in st.session_state if str(key).startswith(form.key))]:
        del st.session_state[key]
    st.rerun()


def just_made(op: str) -> Item | None:
    """What the op last made, until the viewer leaves the page."""
    return session.visit().get(op)


def delete(op: str, name: str, made_by: str) -> None:
    session.call(op, name=name)
    if (made := just_made(made_by)) and made["name"] == name:
        del session.visit()[made_by]
    st.rerun()
