"""Keeping a page fresh. One timer looks again at what the page showed, and redraws it only on a change."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

V = TypeVar("V")

_EVERY_SECONDS = 1.5
_SECONDS_IN_A_FLOOD = 18


def begin() -> None:
    st.session_state.update(watched=[], looked_at=time.monotonic())
    _look_again()


def watch(look: Callable[[], V]) -> V:
    """What `look` gives now. The page is drawn again when it gives something else."""
    seen = look()
    st.session_state["watched"].append((look, seen))
    return seen


@st.fragment(run_every=_EVERY_SECONDS)
def _look_again() -> None:
    watched: list[tuple[Callable[[], Any], Any]] = st.session_state["watched"]
    now = time.monotonic()
    # The console shares a process with the engine, and gives way when that has much to do.
    if st.session_state["engine"].is_flooded and now - st.session_state["looked_at"] < _SECONDS_IN_A_FLOOD:
        return
    st.session_state["looked_at"] = now
    try:
        changed = any(look() != seen for look, seen in watched)
    except Exception:
        changed = True  # The page meets the same refusal or fault, and says so.
    if changed:
        st.rerun()
