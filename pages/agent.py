"""One agent: how it is, its switches, and its recent tasks."""

import streamlit as st

from wakeful.pages.widgets import grid, layout, literal, live, session
from wakeful.pages.widgets.session import Item

_RECENT = 15
_WAITS = {"signoff": "Waiting for a sign-off.", "retry": "Waiting to be tried again."}


def render() -> None:
    name = st.query_params.get("name")
    if not name:
        session.go("")
    agent = live.watch(lambda: session.call("agent/get", name=name))
    name, its_own = agent["name"], f"agent = {session.quoted(agent['name'])}"
    about = f"Version {agent['version']}, saved by {agent['saved_by']} on {session.local(agent['saved_at'])}."
    with layout.heading(name, about):
        if st.button("Edit", icon=":material/edit:", type="primary"):
            session.go("edit", name=name)
        _switch(paused=agent["paused"], name=name)
        if layout.confirmed("Delete", name, "Its unfinished tasks are cancelled. Its history stays."):
            session.call("agent/delete", name=name)
            session.go("")
    with st.container():
        for warning in session.call("agent/check", **agent["declaration"])["warnings"]:
            literal.alert(warning, "warning")
        if note := agent["declaration"].get("note"):
            literal.text(note)
    grid.draw(live.watch(lambda: session.items("agent/grid", q=f"name = {session.quoted(agent['name'])}")))
    _subscribers(session.items("subscriber/list", q=its_own), agent_paused=agent["paused"])
    st.header("Recent tasks", anchor=False)
    _tasks(live.watch(lambda: session.items("task/list", q=its_own, limit=_RECENT)))
    session.link("activity", "All its activity", ":material/history:", agent=name)


def _switch(*, paused: bool, **which: str) -> None:
    verb, icon = ("resume", ":material/play_arrow:") if paused else ("pause", ":material/pause:")
    if st.button(verb.capitalize(), key=f"{verb}-{which}", icon=icon):
        session.call(f"agent/{verb}", **which)
        st.rerun()


def _subscribers(subscribers: list[Item], *, agent_paused: bool) -> None:
    # With one subscriber, the row above and the agent's own switch say it all.
    if agent_paused or (len(subscribers) < 2 and not any(each["paused"] for each in subscribers)):
        return
    st.header("Subscribers", anchor=False)
    table = layout.Table("subscriber", {"Name": 2, "Wakes": 5, "": 1.3})
    for subscriber in subscribers:
        name, wakes, switch = table.row(subscriber["name"])
        with name:
            literal.text(subscriber["name"], strong=True, quiet="Paused" if subscriber["paused"] else None)
        with wakes:
            literal.text(subscriber["wakes"])
        with switch:
            _switch(paused=subscriber["paused"], name=subscriber["agent"], subscriber=subscriber["name"])


def _tasks(tasks: list[Item]) -> None:
    if not tasks:
        layout.empty("No tasks yet", "One appears here each time that it wakes.")
        return
    table = layout.Table("task", {"Created": 1.8, "Status": 1.2, "Task": 7})
    for task in tasks:
        created, status, title = table.row(task["id"])
        with created:
            literal.text(session.local(task["created_at"]))
        with status:
            layout.status(task["status"])
        with title:
            why = " ".join(filter(None, [task["error"], _WAITS.get(task["waiting_for"])]))
            literal.text(task["title"], quiet=why)
