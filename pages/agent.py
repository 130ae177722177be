"""One agent: how it is, its switches, its desk, its work, what it spends, and its declaration."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from wakeful.engine.declarations.agent import Agent
from wakeful.pages.widgets import acting, layout, literal, live, owners, session
from wakeful.pages.widgets.agents import declaration, desk, grid, links, open_items, pausing, spend, versions
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import tasks

_RECENT = 15


def render() -> None:
    name = st.query_params.get("name")
    if not name:
        session.go("")
    agent = live.watch(lambda: session.call("agent/get", name=name))
    name, its_own = agent["name"], f"agent = {session.quoted(agent['name'])}"
    subscribers = live.watch(lambda: session.items("subscriber/list", q=its_own))
    rows = live.watch(lambda: session.items("agent/grid", q=f"name = {session.quoted(agent['name'])}"))
    who, when = literal.who(agent["saved_by"]), session.local(agent["saved_at"])
    with layout.heading(name, f"Version {agent['version']}, saved by {who} on {when}."):
        _actions(agent, subscribers)
    with st.container():
        _notices(agent, rows)
    grid.draw(rows)
    held = agent["paused"] or bool(pausing.all_paused_since())
    declared = Agent.parse(agent["declaration"])
    links.draw(declared)
    sections: dict[str, Callable[[], None]] = {
        "Desk": partial(desk.draw, declared, subscribers, held=held),
        "Tasks": partial(_tasks, agent, subscribers, its_own, held=held),
    }
    if not declared.uses_a_model:  # The first tab is the one that opens.
        sections = dict(reversed(sections.items()))
    if declared.uses_a_model or session.items("task/list", q=f"{its_own} and tokens > 0", limit=1, results=False):
        sections["Spend"] = partial(spend.draw, name)
    if query := next((row["open_query"] for row in rows if open_items.are_listed_here(row)), None):
        sections[open_items.TAB] = partial(open_items.draw, query)
    papers = {"Declaration": partial(declaration.draw, agent, subscribers), "Versions": partial(versions.draw, agent)}
    layout.tabs(papers | sections if declared.runs_elsewhere else sections | papers, in_url=True)


def _tasks(agent: Item, subscribers: list[Item], its_own: str, *, held: bool) -> None:
    with st.container():
        _subscribers(subscribers, held=held)
        if (more := len(agent["declaration"].get("subscribers", ())) - len(subscribers)) > 0:
            literal.quiet(f"And {more:,} more. The op subscriber/list gives them all.")
    st.header("Recent tasks", anchor=False)
    if session.may("task/create", agent["name"]):
        tasks.by_hand(agent)
    tasks.table(live.watch(lambda: session.items("task/list", q=its_own, limit=_RECENT, results=False)))
    session.link("activity", "All its activity", ":material/history:", agent=agent["name"])


def _actions(agent: Item, subscribers: list[Item]) -> None:
    name = agent["name"]
    if (
        not agent["package"]
        and session.may("agent/put", name)
        and st.button("Edit", icon=":material/edit:", type="primary")
    ):
        session.go("edit", name=name)
    if len(subscribers) == 1 and session.may("task/create", name):
        tasks.run_now(subscribers[0])
    pausing.switch(paused=agent["paused"], name=name)
    if session.may("agent/put") and st.button("Copy", icon=":material/content_copy:"):
        session.go("edit", copy=name)
    if session.may("agent/export", name):
        _export(name)
    if (
        not agent["package"]
        and session.may("agent/delete", name)
        and layout.confirmed("Delete", name, "Its unfinished tasks are cancelled. Its history stays.")
    ):
        session.call("agent/delete", name=name)
        session.go("")


def _export(name: str) -> None:
    export = st.popover("Export", key="export", on_change="rerun")
    if export.open:
        with export, st.container(width=520):
            yaml = session.call("agent/export", name=name)["yaml"]
            literal.quiet("To keep it in a package, put this file in the package's agents folder.")
            st.download_button("Download YAML", yaml, f"{name}.yaml", on_click="ignore", icon=":material/download:")
            literal.code(yaml)


def _notices(agent: Item, rows: list[Item]) -> None:
    acting.outcome()
    if package := agent["package"]:
        owners.notice(package, "pause it")
    for row in rows:
        if row["health"] == "looping":
            literal.alert(f"A loop was stopped here. {row['health_why']} {row['health_advice']}")
        elif row["health_advice"] and row["health"] != "paused":
            literal.alert(f"What to do: {row['health_advice']}", "warning" if grid.needs_a_person(row) else "info")
    pausing.offer_missed(rows)
    if session.may("agent/check", agent["name"]):
        for warning in session.call("agent/check", **agent["declaration"])["warnings"]:
            literal.alert(warning, "warning")
    if note := agent["declaration"].get("note"):
        literal.text(note)


def _subscribers(subscribers: list[Item], *, held: bool) -> None:
    """`held` is true while a wider pause covers them all, and so hides each one's own switch."""
    # With one subscriber, the row above and the agent's own buttons say it all.
    if len(subscribers) < 2 and (held or not any(each["paused"] for each in subscribers)):
        return
    st.header("Subscribers", anchor=False)
    table = layout.Table("subscriber", {"Name": 1.9, "Wakes": 4, "Next wake": 2, "": 2.6})
    for subscriber in subscribers:
        name, wakes, next_wake, buttons = table.row(subscriber["name"])
        with name:
            literal.text(subscriber["name"], strong=True, quiet="Paused" if subscriber["paused"] else None)
        with wakes:
            literal.text(subscriber["wakes"])
        with next_wake:
            grid.next_wake(subscriber)
        with buttons, st.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
            if not subscriber["paused"] and len(subscribers) > 1 and session.may("task/create", subscriber["agent"]):
                tasks.run_now(subscriber)
            if not held:
                pausing.switch(paused=subscriber["paused"], name=subscriber["agent"], subscriber=subscriber["name"])
