"""Buttons that change something, and the line that says how it went."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import literal, session


@contextmanager
def attempt() -> Iterator[None]:
    """Call ops, then draw the page afresh. A refusal goes to `outcome`, and does not cut the page short."""
    session.visit().pop("outcome", None)
    try:
        yield
    except Refusal as refusal:
        say(refusal.message, "error")
    st.rerun()


def say(words: str, tone: literal.Tone = "success") -> None:
    session.visit()["outcome"] = words, tone


def outcome() -> None:
    """What the viewer's last action on this page came to."""
    if said := session.visit().get("outcome"):
        literal.alert(*said)
