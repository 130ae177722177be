"""The console's frame: navigation, its banners, and what every page does with a refusal or a fault."""

import logging
from pathlib import Path

import streamlit as st

from wakeful.engine.demo import homes
from wakeful.engine.refusals import Forbidden, Refusal
from wakeful.engine.runtime import Engine
from wakeful.pages import (
    activity,
    agent,
    connections,
    data,
    edit_agent,
    event,
    knowledge,
    notebook,
    signoffs,
    standing_agents,
    system,
    task,
    tasks,
    team,
    topics,
)
from wakeful.pages import map as map_page
from wakeful.pages.widgets import access, layout, literal, live, session, style
from wakeful.pages.widgets.agents import pausing

log = logging.getLogger(__name__)

_MARK = Path(__file__).with_name("mark.svg")


def render(engine: Engine) -> None:
    st.set_page_config(page_icon=_MARK, layout="wide")
    st.logo(_MARK, size="large")
    style.apply()
    session.begin(engine)
    live.begin()
    # Always there, so that the page below keeps its place, and its half-typed text, when a banner comes.
    banners = st.container()
    with banners:
        if problem := live.watch(engine.problem):
            literal.alert(problem)
    try:
        live.watch(session.viewer)
        page = access.navigate(_menus(live.watch(_signoffs_title)))
        with banners:
            access.who()
            _demo_banner(engine)
            pausing.banner()
        page.run()
    except session.SignedOut:
        st.title("You are signed out")
        st.html('<a href="">Sign in again</a>')
    except Refusal as refusal:
        literal.alert(refusal.message)
    except Exception:
        log.exception("A page of the console could not be drawn")
        literal.alert("This page could not be drawn. Reload it to try again. The cause is in the server's log.")


def _demo_banner(engine: Engine) -> None:
    if demo := homes.demo_in(engine.home):
        words = "This is a demo: the events are samples, and outside services are local stand-ins. No model is faked."
        with layout.notice("demo", words):
            st.link_button("See what has arrived", demo.arrivals_url, icon=":material/open_in_new:", type="tertiary")


def _menus(signoffs_title: str) -> dict[str, list[st.Page]]:
    """The pages with no heading are one click away."""
    return {
        "": [
            st.Page(standing_agents.render, title="Standing agents", icon=":material/visibility:", default=True),
            st.Page(signoffs.render, title=signoffs_title, icon=":material/approval:", url_path="signoffs"),
            st.Page(tasks.render, title="Tasks", icon=":material/checklist:", url_path="tasks"),
            st.Page(activity.render, title="Activity", icon=":material/history:", url_path="activity"),
            st.Page(agent.render, title="Agent", url_path="agent", visibility="hidden"),
            st.Page(task.render, title="Task", url_path="task", visibility="hidden"),
            st.Page(event.render, title="Event", url_path="event", visibility="hidden"),
            st.Page(edit_agent.render, title="Agent form", url_path="edit", visibility="hidden"),
        ],
        "Explore": [
            st.Page(map_page.render, title="Map", icon=":material/hub:", url_path="map"),
            st.Page(topics.render, title="Topics", icon=":material/tag:", url_path="topics"),
            st.Page(data.render, title="Data", icon=":material/table:", url_path="data"),
            st.Page(knowledge.render, title="Knowledge", icon=":material/menu_book:", url_path="knowledge"),
            st.Page(notebook.render, title="Notebook", icon=":material/query_stats:", url_path="notebook"),
        ],
        "Set up": [
            st.Page(connections.render, title="Connections", icon=":material/cable:", url_path="connections"),
            st.Page(team.render, title="Team", icon=":material/group:", url_path="team"),
            st.Page(system.render, title="System", icon=":material/dns:", url_path="system"),
        ],
    }


def _signoffs_title() -> str:
    try:
        waiting = session.call("signoff/count")["open"]
    except Forbidden:
        return "Sign-offs"
    except Refusal:
        return "Sign-offs (?)"
    return f"Sign-offs ({waiting:,})" if waiting else "Sign-offs"
