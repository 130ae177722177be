"""Pausing and resuming, and what to do with the events that went by meanwhile."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import streamlit as st

from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import acting, layout, literal, live, session
from wakeful.pages.widgets.session import Item

_RESUME = ":material/play_arrow:"


def switch(*, paused: bool, **which: str) -> None:
    """The button of an agent, or of one subscriber."""
    verb, icon = ("resume", _RESUME) if paused else ("pause", ":material/pause:")
    key = f"{verb}-{'/'.join(which.values())}"
    if session.may(f"agent/{verb}", which["name"]) and st.button(verb.capitalize(), key=key, icon=icon):
        with acting.attempt():
            session.call(f"agent/{verb}", **which)


def all_paused_since() -> datetime | None:
    try:
        since: datetime | None = session.call("server/status")["paused_since"]
    except Refusal:  # The viewer may not ask, or the engine's own banner says what is wrong.
        return None
    return since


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
    if not (since := live.watch(all_paused_since)):
        return
    with layout.notice("paused", f"Everything has been paused since {session.local(since)}. Events are still kept."):
        resuming = session.may("server/resume") and st.button("Resume everything", icon=_RESUME)
    if resuming:
        if session.call("server/resume")["missed"]:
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
