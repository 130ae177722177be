"""Pausing and resuming, and what to do with the events that went by meanwhile."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import streamlit as st

from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import acting, layout, literal, live, session
from wakeful.pages.widgets.session import Item

_RESUME = ":material/play_arrow:"
_AS_A_MOVE = (
    "Only if the original has done nothing since the backup was taken."
    " Unfinished work then goes on by its own rules, with no extra sign-offs."
)


def switch(*, paused: bool, **which: str) -> None:
    """The button of an agent, or of one subscriber."""
    verb, icon = ("resume", _RESUME) if paused else ("pause", ":material/pause:")
    key = f"{verb}-{'/'.join(which.values())}"
    if session.may(f"agent/{verb}", which["name"]) and st.button(verb.capitalize(), key=key, icon=icon):
        with acting.attempt():
            session.call(f"agent/{verb}", **which)


def all_paused_since() -> datetime | None:
    return _pause()[0]


def pause_everything() -> None:
    consequence = "No agent starts a task until you resume. Events are still accepted and kept."
    if (
        session.may("server/pause")
        and not all_paused_since()
        and layout.confirmed("Pause everything", "agents", consequence)
    ):
        with acting.attempt():
            session.call("server/pause")


def banner() -> None:
    since, restored_from = live.watch(_pause)
    if not since:
        return
    words = f"Everything has been paused since {session.local(since)}. Events are still kept."
    if restored_from:
        words = (
            f"This server was restored from a backup taken at {session.local(restored_from)}, and is paused."
            " Stop the original before you resume. Work that was unfinished then will ask before it sends anything."
        )
    with layout.notice("paused", words):
        may = session.may("server/resume")
        resuming = may and st.button("Resume everything", icon=_RESUME)
        moved = bool(may and restored_from) and layout.confirmed("Resume as a move", "agents", _AS_A_MOVE)
    if resuming or moved:
        if session.call("server/resume", moved=moved)["missed"]:
            session.go("")
        st.rerun()


def offer_missed(rows: Sequence[Item]) -> None:
    """Offer to run or dismiss what went by for these agents of the grid."""
    rows = [row for row in rows if row["missed"]]
    if not rows:
        return
    running = not all(row["health"] == "paused" for row in rows)
    whose = rows[0]["name"] if len(rows) == 1 else literal.counted(len(rows), "agent")
    missed = sum(row["missed"] for row in rows)
    them = "it" if missed == 1 else "them"
    advice = "Nothing is run unless you say so." if running else f"Once you resume, you can run {them}."
    with layout.notice("missed", f"{literal.counted(missed, 'event')} for {whose} went by in a pause. {advice}"):
        replaying = running and session.may("agent/replay") and st.button(f"Run {them}", "replay", type="primary")
        dismissing = session.may("agent/dismiss") and layout.confirmed(
            f"Dismiss {them}", "missed", "What is dismissed never runs. It stays in Activity."
        )
    if replaying:
        with acting.attempt():
            made = sum(tasks for row in rows for tasks in _replay(row["name"]))
            still_owed = {row["name"] for row in session.items("agent/grid", q="missed > 0")}
            rest = " The rest wait for a paused subscriber." if any(row["name"] in still_owed for row in rows) else ""
            acting.say(f"Made {literal.counted(made, 'task')} from the events that went by.{rest}")
    if dismissing:
        with acting.attempt():
            for row in rows:
                session.call("agent/dismiss", name=row["name"])


def _pause() -> tuple[datetime | None, datetime | None]:
    """Since when everything has been paused, and the time of the backup if that is after a restore."""
    try:
        status = session.call("server/status")
    except Refusal:  # The viewer may not ask, or the engine's own banner says what is wrong.
        return None, None
    return status["paused_since"], status["restored_from"]


def _replay(agent: str) -> Iterator[int]:
    """Each call's count of tasks. A paused subscriber's events are left for it, and hold up no other's."""
    subscribers = session.every("subscriber/list", q=f"agent = {session.quoted(agent)}")
    awake = [each["name"] for each in subscribers if not each["paused"]]
    for subscriber in awake if len(awake) < len(subscribers) else [None]:
        left = True
        while left:
            replayed = session.call("agent/replay", name=agent, subscriber=subscriber)
            yield replayed["tasks"]
            left = replayed["missed"]
