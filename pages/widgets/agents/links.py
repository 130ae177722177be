"""Links to an agent's queue, threads, ledger and docs. What leads nowhere known is shown as text."""

import re

import streamlit as st

from wakeful.engine.declarations.agent import Agent
from wakeful.pages.widgets import literal, session

_WEB_ADDRESS = re.compile(r"https?://[^\s{}/][^\s{}]*")


def draw(agent: Agent) -> None:
    targets = {kind: target for kind, target in agent.links if target}
    if agent.ledger:
        targets.setdefault("ledger", agent.ledger.collection)
    if not targets:
        return
    collections = {each["name"] for each in session.offered("collection/list")}
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        for kind, target in targets.items():
            title = kind.capitalize()
            if _WEB_ADDRESS.fullmatch(target):
                st.page_link(target, label=title, icon=":material/open_in_new:")
            elif kind in ("queue", "ledger") and target in collections:
                session.link("data", title, ":material/table:", collection=target, **_its_record(agent, kind, target))
            elif kind == "threads" and "{" not in target:
                session.link("agent", title, ":material/forum:", name=agent.name, tab="Desk", thread=target)
            elif kind == "docs" and target in agent.docs:
                session.link("agent", title, ":material/description:", name=agent.name, tab="Declaration")
            else:
                with st.container(width="content"):
                    literal.text(f"{title}: {target}")


def _its_record(agent: Agent, kind: str, collection: str) -> dict[str, str]:
    ledger = agent.ledger
    return (
        {"q": f"id = {session.quoted(ledger.id)}"}
        if kind == "ledger" and ledger and ledger.collection == collection
        else {}
    )
