"""One event: who it woke and who it did not, what led to it, and its data."""

from typing import Literal

import streamlit as st

from wakeful.engine.expired import Expired
from wakeful.engine.insight.wording import headline
from wakeful.engine.refusals import NotFound, no_such
from wakeful.pages.widgets import acting, excerpts, layout, literal, session
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import chain, lines, tasks

_A_PAGE = 20
_VERDICTS: dict[str | None, tuple[str, Literal["green", "gray", "orange", "red"]]] = {
    "woke": ("Woke", "green"),
    "batched": ("Joined a batch", "green"),
    "filtered": ("Filtered out", "gray"),
    "duplicate": ("Already done", "gray"),
    "paused": ("Was paused", "orange"),
    "self": ("Its own doing", "gray"),
    "loop": ("Loop stopped", "red"),
    "unwired": ("Not wired", "gray"),
    "error": ("Failed", "red"),
    None: ("Not listening yet", "gray"),
}
_REPLAY = (
    "This makes a new task, with the subscriber as it is now, and repeats whatever an earlier task did."
    " There is no task if its filter leaves the event out, or if its once key is already used."
)


def render() -> None:
    number = st.query_params.get("id", "")
    if not number:
        session.go("activity")
    try:
        event = session.call("event/get", id=number)
    except Expired:
        raise
    except NotFound:
        _note(number)
        return
    _heading(event, f"Event {event['id']} on {event['topic']}")
    with st.container():
        acting.outcome()
    st.header("Who heard it", anchor=False)
    _verdicts(event, session.call("event/explain", id=number))
    if len(parts := session.items("event/chain", id=number)) > 1:
        st.header("What led to it", anchor=False)
        chain.draw(parts)
    st.header("Its data", anchor=False)
    _data(event)


def _heading(line: Item, what: str) -> None:
    when = f"{session.local(line['time'])} ({session.zone().key})"
    with layout.heading(headline(line["topic"]), f"{what}, from {lines.who(line)}, {when}."):
        if line["task"]:
            tasks.link(line["task"])


def _note(number: str) -> None:
    """A line of the log that wakes nobody."""
    q = f"id = {session.quoted(number)}"
    found = session.items("activity/list", q=q) if number.isdecimal() and session.may("activity/list") else []
    if not found:
        raise no_such("event", number[:100])
    _heading(found[0], "A note in the log, which wakes nobody")
    literal.text(lines.about(found[0]), strong=True, quiet=lines.detail(found[0]))
    for note in session.items("audit/list", q=q) if session.may("audit/list") else ():
        excerpts.show(note["data"], f"note-{number}")


def _verdicts(event: Item, explained: Item) -> None:
    if event["topic"] == "task.requested" and event["agent"]:
        literal.text(f"It was given straight to {event['agent']}, so no filter applied.")
        for task in session.items("task/list", q=f"event = {event['id']}", results=False):
            tasks.link(task["id"])
    elif not explained["items"]:
        layout.empty("It woke nobody", "No subscriber was listening to this topic.")
    woken_first = sorted(explained["items"], key=lambda each: (not each["task"], each["verdict"] == "filtered"))
    if listeners := [*woken_first, *explained["newcomers"]]:
        pager = layout.Pager(f"verdicts {event['id']}", ("Earlier", "More"))
        end = int(pager.cursor or 0) + _A_PAGE
        table = layout.Table("verdict", {"Subscriber": 2.4, "Verdict": 1.6, "Why": 4.4, "Tasks": 1.3, "": 2.5})
        for each in listeners[end - _A_PAGE : end]:
            _verdict(event, each, table)
        pager.buttons(str(end) if end < len(listeners) else None)
    if explained["near"]:
        st.subheader("These came close", anchor=False)
        table = layout.Table("near", {"Subscriber": 2.4, "Listens to": 3.4, "Why not": 6.4})
        for each in explained["near"]:
            whose, pattern, why = table.row(f"{each['agent']}-{each['subscriber']}")
            with whose:
                _subscriber(each)
            with pattern:
                literal.text(each["pattern"], label="Listens to")
            with why:
                literal.text(each["why"])


def _verdict(event: Item, each: Item, table: layout.Table) -> None:
    whose, verdict, why, made, action = table.row(f"{each['agent']}-{each['subscriber']}")
    with whose:
        _subscriber(each)
    with verdict:
        words, colour = _VERDICTS[each.get("verdict")]
        st.badge(words, color=colour)
    with why:
        reasons = [each.get("why", "It began to listen after this event."), *each.get("unmet", ())]
        literal.text("\n".join(dict.fromkeys(reasons)))
    with made.container(gap="xxsmall"):
        if each.get("task"):
            tasks.link(each["task"])
        for task in each["replays"][-3:]:
            session.link("task", f"Task {task}", ":material/replay:", id=task)
    if each.get("listens", True) and session.may("event/replay", each["agent"]):
        with action:
            _replay(event, each)


def _subscriber(each: Item) -> None:
    with st.container(gap=None):
        session.link("agent", each["agent"], name=each["agent"])
        literal.quiet(each["subscriber"] + (f", version {each['version']}" if "version" in each else ""))


def _replay(event: Item, each: Item) -> None:
    whom = {"agent": each["agent"], "subscriber": each["subscriber"]}
    # A new key closes the popover.
    key = f"{each['agent']}/{each['subscriber']}/{session.visit().get('replays', 0)}"
    with st.popover("Replay to this subscriber", key=f"replay-{key}"):
        literal.text(_REPLAY)
        if st.button("Yes, replay it", key=f"confirm-{key}", type="primary"):
            session.visit()["replays"] = session.visit().get("replays", 0) + 1
            with acting.attempt():
                acting.say(*_outcome(session.call("event/replay", id=event["id"], **whom)))


def _outcome(replayed: Item) -> tuple[str, literal.Tone]:
    if replayed["verdict"] in ("woke", "batched"):
        return f"Replayed as task {replayed['id']}." if replayed["id"] else replayed["why"], "success"
    made = f"Task {replayed['id']} failed at once." if replayed["id"] else "No task was made."
    return f"{made} {replayed['why']}", "warning"


def _data(event: Item) -> None:
    if event["before"] is None:
        excerpts.show(event["data"], f"event-{event['id']}")
        return
    for cell, title, key in zip(st.columns(2), ("Before", "After"), ("before", "data"), strict=True):
        with cell:
            literal.text(title, strong=True)
            excerpts.show(event[key], f"event-{event['id']}-{key}")
