"""An agent's desk: choosing a thread, reading it, and writing in it."""

import streamlit as st

from wakeful.engine import desks
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.question import LONGEST_MESSAGE
from wakeful.engine.refusals import Refusal
from wakeful.engine.routing.topics import overlap
from wakeful.engine.routing.verdicts import LONGEST_TITLE
from wakeful.pages.widgets import literal, live, session, thread
from wakeful.pages.widgets.session import Item

_MAIN = ""
_MOST_THREADS = 200
_MOST_WAITING = 3


def draw(agent: Agent, subscribers: list[Item], *, held: bool) -> None:
    """`held` is true while the agent, or everything, is paused."""
    name, chosen = agent.name, st.query_params.get("thread", _MAIN)
    waiting = live.watch(lambda: thread.listed("signoff/list", f"agent = {session.quoted(name)} and status = 'open'"))
    with st.container(horizontal=True, vertical_alignment="center"):
        _choose(name, chosen)
        _start()
        elsewhere = dict.fromkeys(card["thread"] or _MAIN for card in waiting["items"])
        for other in [each for each in elsewhere if each != chosen][:_MOST_WAITING]:
            label = f"Waiting in {literal.span(other[:40]) if other else 'the main thread'}"
            st.button(label, f"waiting/{other}", on_click=_open, args=(other,), icon=":material/approval:")
    shown = thread.Thread(name, chosen)
    shown.draw()
    with st.container():
        if not shown.awaits_an_answer and (why := _why_nothing_wakes(agent, subscribers, held=held)):
            literal.alert(why, "info")
    _write(shown)


def _choose(agent: str, chosen: str) -> None:
    named = live.watch(
        lambda: [each["thread"] for each in session.items("desk/threads", agent=agent, limit=_MOST_THREADS)]
    )
    offered, key = list(dict.fromkeys([_MAIN, chosen, *named])), f"thread/{agent}/{chosen}"
    st.session_state[key] = chosen
    st.selectbox(
        "Thread",
        offered,
        format_func=lambda name: f"# {name}" if name else "Main thread",
        key=key,
        on_change=lambda: _open(st.session_state[key] or _MAIN),
        label_visibility="collapsed",
        width=340,
    )


def _start() -> None:
    def start() -> None:
        _open(st.session_state["new-thread-name"].strip())
        st.session_state["new-thread"] = False

    with (
        st.popover("New thread", icon=":material/add:", key="new-thread", on_change="rerun"),
        st.form("thread-form", border=False, clear_on_submit=True),
    ):
        st.text_input("Thread name", key="new-thread-name", max_chars=LONGEST_TITLE, placeholder="q3-renewals")
        st.form_submit_button("Start thread", type="primary", on_click=start)


def _open(name: str) -> None:
    if name:
        st.query_params["thread"] = name
    else:
        st.query_params.pop("thread", None)


def _why_nothing_wakes(agent: Agent, subscribers: list[Item], *, held: bool) -> str | None:
    topic = desks.topic_of(agent.name)
    listening = [each for each in subscribers if overlap(each["trigger"].get("topic") or "clock", topic)]
    if not listening and not agent.uses_a_model:
        return f"A message here wakes nothing. To change that, give it a model, or a subscriber on {topic}."
    if not agent.wired:
        return "A message here wakes nothing, because it is declared with wired: false."
    if held or (listening and all(each["paused"] for each in listening)):
        return "It is paused. A message is kept, and you can have it run after resuming."
    return None


def _write(shown: thread.Thread) -> None:
    key, problem = f"say/{shown.agent}/{shown.name}", st.container()
    if unsent := session.visit().pop("unsent", None):
        st.session_state[key] = unsent
    hint = "Answer its question" if shown.awaits_an_answer else f"Write to {shown.agent}"
    if text := st.chat_input(hint, key=key, max_chars=LONGEST_MESSAGE):
        session.visit().pop(key, None)
        try:
            session.call("desk/post", agent=shown.agent, thread=shown.name, text=text)
        except Refusal as refusal:
            session.visit().update({"unsent": text, key: refusal.message.removeprefix("value: ")})
        shown.let_decided_cards_go()
        st.rerun()
    if why := session.visit().get(key):
        with problem:
            literal.alert(f"Not sent. {why}")
