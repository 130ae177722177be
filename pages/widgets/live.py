"""Keeping a page fresh. One timer looks again at what the page showed, and redraws it only on a change."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

V = TypeVar("V")

_EVERY_SECONDS = 1
_LONGEST_REST_SECONDS = 15
_SHARE = 0.1
_BURST_SECONDS = 8
_REDRAW_SECONDS = 0.1


class _Allowance:
    """The console shares a process with the engine, so all its tabs together look for only a share of the time."""

    def __init__(self) -> None:
        self._paid_off_at = 0.0

    @property
    def is_spent(self) -> bool:
        return self._paid_off_at - time.monotonic() > _BURST_SECONDS

    def spend(self, seconds: float) -> None:
        now = time.monotonic()
        self._paid_off_at = min(max(self._paid_off_at, now) + seconds / _SHARE, now + 2 * _BURST_SECONDS)


_allowance = _Allowance()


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
    began = time.monotonic()
    if _allowance.is_spent and began - st.session_state["looked_at"] < _LONGEST_REST_SECONDS:
        return
    st.session_state["looked_at"] = began
    try:
        changed = any(look() != seen for look, seen in watched)
    except Exception:
        changed = True  # The page meets the same refusal or fault, and says so.
    seconds = time.monotonic() - began
    # Drawing the page looks at everything once more.
    _allowance.spend(2 * seconds + _REDRAW_SECONDS if changed else seconds)
    if changed:
        st.rerun()
