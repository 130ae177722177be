"""The home page: every agent, with those that need a person first."""

from collections.abc import Callable
from math import ceil, inf
from typing import Any, NamedTuple, get_args

import streamlit as st

from wakeful.engine.insight.health import Word
from wakeful.pages.widgets import acting, layout, literal, live, session
from wakeful.pages.widgets.agent_form import starters
from wakeful.pages.widgets.agents import grid, heartbeat, pausing
from wakeful.pages.widgets.connections import packages
from wakeful.pages.widgets.session import Item

_A_PAGE = 20
_NEEDY = "Needs a person"
_HEALTHS = {word.replace("_", " ").capitalize(): word for word in get_args(Word)}
# Sorting is stable, and what is unknown comes last.
_ORDERS: dict[str, Callable[[Item], Any]] = {
    "Most urgent first": lambda row: 0,
    "By name": lambda row: row["name"],
    "By package": lambda row: (not row["package"], row["package"] or ""),
    "Latest activity first": lambda row: -at.timestamp() if (at := row["last_activity"]["at"]) else inf,
    "Most open items first": lambda row: inf if (count := row["open_items"]["count"]) is None else -count,
    "Next to wake first": lambda row: row["next_at"].timestamp() if row["next_at"] else inf,
}


class _Part(NamedTuple):
    """One page of a list of rows."""

    rows: list[Item]
    pages: int

    @classmethod
    def of(cls, rows: list[Item], number: int) -> "_Part":
        pages = ceil(len(rows) / _A_PAGE)
        start = (number - 1) * _A_PAGE if number <= pages else 0
        return cls(rows[start : start + _A_PAGE], pages)

    def draw(self, name: str) -> None:
        grid.draw(self.rows, name)
        if self.pages > 1:
            st.pagination(self.pages, key=f"{name}-page")


class _Shown(NamedTuple):
    total: int
    needy: int
    standing: _Part
    by_hand: _Part
    owed: list[Item]
    """The resumed agents that missed events."""


def render() -> None:
    with layout.heading("Standing agents", f"Live. Times are in {session.zone().key}."):
        if session.may("agent/put") and st.button("New agent", type="primary", icon=":material/add:"):
            session.go("edit")
        switch = st.container(width="content")
        heartbeat.button()
    with st.container():
        packages.warn_of_broken()
        heartbeat.warn()
    asked = [st.session_state.get(key, st.query_params.get(key)) for key in ("find", "health", "sort")]
    numbers = [st.session_state.get(f"{name}-page", 1) for name in ("grid", "by-hand")]
    shown = live.watch(lambda: _look(*asked, *numbers))
    if not shown.total:
        _first_steps()
        return
    with switch:
        pausing.pause_everything()
    with st.container():
        acting.outcome()
        pausing.offer_missed(shown.owed)
    _controls(shown)
    if shown.standing.rows:
        shown.standing.draw("grid")
    if shown.by_hand.rows:
        st.header("Started by hand", anchor=False)
        literal.quiet("These are not standing agents: they wake only when asked.")
        shown.by_hand.draw("by-hand")
    if not (shown.standing.rows or shown.by_hand.rows):
        layout.empty("No agent matches", "Try fewer letters, or any health.")


def _controls(shown: _Shown) -> None:
    bound: dict[str, Any] = {"label_visibility": "collapsed", "bind": "query-params"}
    search, health, order, summary = layout.filters([3.4, 1.8, 2, 2.4])
    with search:
        layout.search("Find by name, purpose, package or trigger")
    health.selectbox("Health", [_NEEDY, *_HEALTHS], None, key="health", placeholder="Any health", **bound)
    order.selectbox("Sort", _ORDERS, key="sort", **bound)
    with summary:
        needy = f"{shown.needy:,} need{'s' * (shown.needy == 1)}" if shown.needy else "none needs"
        literal.quiet(f"{literal.counted(shown.total, 'agent')}; {needy} a person")


def _look(search: str | None, health: str | None, order: str | None, standing_page: int, by_hand_page: int) -> _Shown:
    rows = session.items("agent/grid")
    needy = [row for row in rows if grid.needs_a_person(row)]
    found = needy if health == _NEEDY else rows
    if health in _HEALTHS:
        found = [row for row in found if row["health"] == _HEALTHS[health]]
    if words := (search or "").casefold().split():
        found = [row for row in found if all(map(_text_of(row).__contains__, words))]
    if order in _ORDERS:
        found = sorted(found, key=_ORDERS[order])
    return _Shown(
        total=len(rows),
        needy=len(needy),
        standing=_Part.of([row for row in found if row["standing"]], standing_page),
        by_hand=_Part.of([row for row in found if not row["standing"]], by_hand_page),
        owed=[row for row in rows if row["missed"] and row["health"] != "paused"],
    )


def _text_of(row: Item) -> str:
    own = (row[key] or "" for key in ("name", "purpose", "package", "runs_on", "health"))
    return " ".join([*own, *row["wakes"]]).casefold()


def _first_steps() -> None:
    st.header("No agents yet", anchor=False)
    steps = [
        ("1. Connect", "Add a webhook, folder, poll or mailbox, and any API key. A clock needs none.", "connections"),
        ("2. Make an agent", "Say what wakes it and what it does.", "edit"),
        ("3. Sign off", "Its requests wait for you. Read each one, change it if you like, and approve.", "signoffs"),
    ]
    for cell, (title, advice, path) in zip(st.columns(len(steps), border=True), steps, strict=True):
        with cell:
            session.link(path, title.replace(".", "\\."), ":material/arrow_forward:")
            st.markdown(advice)
    st.subheader("Or start from a template", anchor=False)
    starters.cards()
