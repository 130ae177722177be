"""Activity: what happened, newest first, and the same lines as a CSV."""

import re
from datetime import datetime, time
from urllib.parse import urlencode

import streamlit as st

from wakeful.engine.insight.wording import headline
from wakeful.engine.refusals import Invalid, NotFound
from wakeful.pages.widgets import layout, literal, session, tasks
from wakeful.pages.widgets.session import Item

_A_PAGE = 30
_KIND_OF_ACTOR = re.compile("^(agent|ingress|folder|poll|mailbox):")


def _any_of(*topics: str) -> str:
    return " or ".join(f"topic like '{topic}'" for topic in topics)


_KINDS = {
    "Events": _any_of("hook.%", "app.%", "clock.%", "record.%", "file.%", "poll.%.item", "mail.%"),
    "Schedules": _any_of("clock.%", "slot.%"),
    "Tasks": _any_of("task.%"),
    "Sign-offs": _any_of("signoff.%"),
    "Requests": _any_of("effect.%"),
    "Problems": _any_of(
        "task.failed",
        "effect.failed",
        "effect.unknown",
        "ingress.%",
        "loop.%",
        "slot.missed",
        "poll.%.failed",
        "mailbox.%.failed",
    ),
    "Changes": _any_of("audit.%"),
}
_NO_STEPS = f"not ({_any_of('run.%', 'step.%', 'task.started', 'agent.%')})"


def render() -> None:
    actions = layout.heading("Activity", f"Newest first. Times are in {session.zone().key}.")
    q = _filters()
    pager = layout.Pager(q)
    try:
        page = session.call("activity/list", q=q, limit=_A_PAGE, cursor=pager.cursor)
    except Invalid as invalid:
        literal.alert(invalid.message)
        return
    with actions:
        st.button("Refresh", icon=":material/refresh:")
        export = "/export/activity.csv?" + urlencode({"q": q, "tz": session.zone().key})
        st.link_button("Download CSV", export, icon=":material/download:")
    if page["items"]:
        _lines(page["items"])
    else:
        layout.empty("Nothing matches", "Clear a filter to see more.")
    pager.buttons(page["next"])


def _filters() -> str:
    cells = st.columns([2, 1.5, 1.5, 3, 1.6], vertical_alignment="bottom")
    agent = cells[0].text_input("Agent", key="agent", placeholder="Any", type="search", bind="query-params")
    kind = cells[1].selectbox("Kind", _KINDS, None, key="kind", placeholder="Any", bind="query-params")
    since = cells[2].date_input("Since", None, key="since", bind="query-params")
    own = cells[3].text_input("Condition", key="q", placeholder="title like '%refund%'", bind="query-params")
    steps = cells[4].toggle("Every step", key="steps", bind="query-params")
    terms = [
        agent.strip() and f"agent = {session.quoted(agent.strip())}",
        kind and _KINDS[kind],
        since and f"time >= '{datetime.combine(since, time(), session.zone()).isoformat()}'",
        not steps and _NO_STEPS,
        own.strip(),
    ]
    return " and ".join(f"({term})" for term in terms if term)


def _lines(lines: list[Item]) -> None:
    table = layout.Table("line", {"When": 1.9, "What": 2.4, "About": 3.8, "Who": 1.5, "Task": 1, "": 1})
    for line in lines:
        when, what, about, who, task, more = table.row(line["id"])
        with when:
            literal.text(session.local(line["time"]))
        with what:
            literal.text(headline(line["topic"]), strong=True)
        with about:
            literal.text(_about(line), quiet=_detail(line))
        with who:
            literal.text(_KIND_OF_ACTOR.sub("", line["actor"]))
        if line["task"]:
            with task:
                tasks.link(line["task"], short=True)
        with more:
            is_open = layout.details(line["id"])
        if is_open:
            with table.below():
                _details(line)


def _about(line: Item) -> str:
    first, _, rest = line["topic"].partition(".")
    title: str = line["title"] or ""
    if first in ("record", "file"):
        return f"{title} in {rest.partition('.')[0]}"
    if first == "audit":
        return " / ".join(filter(None, [title, line["subscriber"]]))
    if line["subscriber"] and title in ("", line["subscriber"]):
        return f"{line['agent']} / {line['subscriber']}"
    return title or line["topic"]


def _detail(line: Item) -> str:
    detail: str = line["detail"] or ""
    timed = line["topic"].startswith("slot.") or (
        line["topic"] == "task.blocked" and detail.startswith("Waiting until")
    )
    return session.with_local_times(detail) if timed else detail


def _details(line: Item) -> None:
    literal.quiet(f"{line['topic']}, from {line['source']}")
    try:
        event = session.call("event/get", id=line["id"])
    except NotFound:  # A note, which wakes nobody.
        for note in session.items("audit/list", q=f"id = {session.quoted(line['id'])}"):
            literal.document(note["data"])
        return
    explained = session.call("event/explain", id=line["id"])
    for each in explained["items"]:
        literal.text(f"{each['agent']} / {each['subscriber']}: {each['verdict']}", strong=True, quiet=each["why"])
        if each["task"]:
            tasks.link(each["task"])
    if not explained["items"] and line["topic"] != "task.requested":
        literal.text("It woke nobody: no subscriber was listening to this topic.")
    if causes := explained["causes"]:
        links = [f"{each['agent']} / {each['subscriber']} (task {each['task']})" for each in causes]
        literal.text("What led to it", strong=True, quiet=" → ".join([f"Event {causes[0]['event']}", *links]))
    if event["before"] is None:
        literal.document(event["data"])
        return
    for cell, title, key in zip(st.columns(2), ("Before", "After"), ("before", "data"), strict=True):
        with cell:
            literal.text(title, strong=True)
            literal.document(event[key])
