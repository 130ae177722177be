"""The home page: every agent, with those that need a person first."""

from math import ceil

import streamlit as st

from wakeful.pages.widgets import acting, grid, layout, live, packages, pausing, session, starters
from wakeful.pages.widgets.session import Item

_A_PAGE = 20


def render() -> None:
    with layout.heading("Standing agents", f"Live. Times are in {session.zone().key}."):
        if st.button("New agent", type="primary", icon=":material/add:"):
            session.go("edit")
        switch = st.container(width="content")
    with st.container():
        packages.warn_of_broken()
    search = st.session_state.get("find", st.query_params.get("find", ""))
    number = st.session_state.get("grid-page", 1)
    total, pages, shown, owed = live.watch(lambda: _page(search, number))
    if not total:
        _first_steps()
        return
    with switch:
        pausing.pause_everything()
    with st.container():
        acting.outcome()
        pausing.offer_missed(owed)
    layout.search("Find by name, purpose or health")
    if shown:
        grid.draw(shown)
    else:
        layout.empty("No agent matches", "Try fewer letters.")
    if pages > 1:
        st.pagination(pages, key="grid-page")


def _page(search: str, number: int) -> tuple[int, int, list[Item], list[Item]]:
    """How many agents there are, how many pages match, one page of rows, and the resumed agents that missed events."""
    rows = session.items("agent/grid")
    found = [row for row in rows if search.casefold() in f"{row['name']} {row['purpose']} {row['health']}".casefold()]
    pages = ceil(len(found) / _A_PAGE)
    start = (number - 1) * _A_PAGE if number <= pages else 0
    owed = [row for row in rows if row["missed"] and row["health"] != "paused"]
    return len(rows), pages, found[start : start + _A_PAGE], owed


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
