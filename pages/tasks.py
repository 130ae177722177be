"""Tasks: every agent's, newest first."""

import re
from typing import get_args

import streamlit as st

from wakeful.engine.ops.task import TaskView
from wakeful.pages.widgets import acting, layout, live, session
from wakeful.pages.widgets.work import tasks

_A_PAGE = 25
_STATUSES = get_args(TaskView.model_fields["status"].annotation)
_WILDCARD = re.compile(r"[%_\\]")


def render() -> None:
    layout.heading("Tasks", f"Each wake makes one. Newest first. Times are in {session.zone().key}.")
    q = _filters()
    pager = layout.Pager(q)
    page = live.watch(lambda: session.call("task/list", q=q, limit=_A_PAGE, cursor=pager.cursor, results=False))
    with st.container():
        acting.outcome()
    if q and not page["items"]:
        layout.empty("Nothing matches", "Clear a filter to see more.")
    else:
        tasks.table(page["items"], of_many_agents=True)
    pager.buttons(page["next"])


def _filters() -> str:
    cells = layout.filters([2, 1.5, 4])
    agent = cells[0].text_input("Agent", key="agent", placeholder="Any", type="search", bind="query-params")
    status = cells[1].selectbox("Status", _STATUSES, None, key="status", placeholder="Any", bind="query-params")
    text = cells[2].text_input(
        "Text", key="text", placeholder="In a title or an error", type="search", bind="query-params"
    )
    pattern = session.quoted("%" + _WILDCARD.sub(r"\\\g<0>", text.strip()) + "%")
    terms = [
        agent.strip() and f"agent = {session.quoted(agent.strip())}",
        status and f"status = {session.quoted(status)}",
        text.strip() and f"(title ilike {pattern} or error ilike {pattern})",
    ]
    return " and ".join(filter(None, terms))
