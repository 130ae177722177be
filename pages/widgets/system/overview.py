"""What is wrong, the main figures, the nodes, and the agents that are furthest behind."""

from collections.abc import Iterator
from typing import NamedTuple

import streamlit as st

from wakeful.engine.insight.amounts import age, listed, size
from wakeful.pages.widgets import layout, literal, live, session
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.system import nodes

_DATABASES = {"duckdb": "In DuckDB", "postgresql": "In PostgreSQL"}
_NOTICEABLE_SECONDS = 2
# At its usual size, a million would not fit its card.
_CSS = '<style>.st-key-system-figures [data-testid="stMetricValue"] { font-size: 1.5rem; font-weight: 600; }</style>'


class _Figure(NamedTuple):
    label: str
    value: str
    about: str


class _Behind(NamedTuple):
    agent: str
    cells: dict[str, str]
    note: str | None


class _Shown(NamedTuple):
    """As it is worded, so that the page is drawn again only when a word changes."""

    unheld: list[str]
    figures: list[_Figure]
    nodes: list[nodes.Row]
    behind: list[_Behind]


def render() -> None:
    shown = live.watch(_look)
    st.html(_CSS)
    with st.container():
        for words in shown.unheld:
            literal.alert(words)
    with st.container(horizontal=True, key="system-figures"):
        for label, value, about in shown.figures:
            with st.container(border=True, gap=None, height="stretch"):
                st.metric(label, value)
                literal.quiet(about)
    if shown.nodes:
        st.header("Nodes", anchor=False)
        nodes.draw(shown.nodes)
    st.header("Furthest behind", anchor=False)
    if shown.behind:
        _draw_behind(shown.behind)
    else:
        layout.empty("No agent is behind", "Every task is finished.")


def _look() -> _Shown:
    system = session.call("system/get")
    return _Shown(
        [_unheld(each) for each in system["unheld_roles"]],
        list(_figures(system)),
        nodes.rows(session.offered("node/list")),
        [_behind(each) for each in system["worst"]],
    )


def _figures(system: Item) -> Iterator[_Figure]:
    backlog, late = system["backlog"], system["clock_delay_seconds"]
    yield _Figure("Ready", f"{backlog['ready']:,}", _held(backlog) or "Waiting for a turn")
    yield _Figure("Running", f"{backlog['running']:,}", f"On {literal.counted(system['nodes'], 'node')}")
    yield _Figure("Blocked", f"{backlog['blocked']:,}", "On a person or time")
    yield _Figure("Delay", _delay(backlog), "Oldest ready task")
    yield _Figure("Clock", f"{age(late)} late" if late >= _NOTICEABLE_SECONDS else "On time", "Slots and batches")
    yield _Figure("Store", size(system["store_bytes"]), _DATABASES[system["database"]])


def _unheld(role: Item) -> str:
    name, needing = role["role"], listed([*role["agents"], *(f"the folder {each}" for each in role["folders"])])
    return f'No live node holds the role "{name}", needed by {needing}. Start a node with --role {name}.'


def _behind(agent: Item) -> _Behind:
    counts = {status.capitalize(): f"{agent[status]:,}" for status in ("ready", "running", "blocked")}
    return _Behind(agent["agent"], counts | {"Delay": _delay(agent)}, _held(agent))


def _delay(backlog: Item) -> str:
    return age(backlog["delay_seconds"]) if backlog["delay_seconds"] >= _NOTICEABLE_SECONDS else "None"


def _held(backlog: Item) -> str | None:
    return f"{backlog['held']:,} held by a pause" if backlog["held"] else None


def _draw_behind(behind: list[_Behind]) -> None:
    table = layout.Table("behind", {"Agent": 4, "Ready": 2, "Running": 2, "Blocked": 2, "Delay": 2})
    for agent, cells, note in behind:
        first, *rest = table.row(agent)
        with first:
            session.link("tasks", agent, agent=agent)
        for cell, (label, words) in zip(rest, cells.items(), strict=True):
            with cell:
                literal.text(words, label=label, quiet=note if label == "Ready" else None)
