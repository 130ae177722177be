"""Keeping a page fresh. One timer looks again at what the page showed, and redraws it only on a change."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets.session import SignedOut

V = TypeVar("V")

_EVERY_SECONDS = 2


def begin() -> None:
    st.session_state["watched"] = []
    _look_again()


def watch(look: Callable[[], V]) -> V:
    """What `look` gives now. The page is drawn again when it gives something else."""
    seen = look()
    st.session_state["watched"].append((look, seen))
    return seen


@st.fragment(run_every=_EVERY_SECONDS)
def _look_again() -> None:
    watched: list[tuple[Callable[[], Any], Any]] = st.session_state["watched"]
    try:
        changed = any(look() != seen for look, seen in watched)
    except (Refusal, SignedOut):
        changed = True  # The page meets the same refusal, and says so.
    if changed:
        st.rerun()
