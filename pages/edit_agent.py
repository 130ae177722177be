"""The form that makes or edits an agent."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.ops.registry import ops_for_agents
from wakeful.engine.refusals import Forbidden, Invalid, NotFound, Problem, Refusal
from wakeful.pages.widgets import hosts, layout, literal, reactions, session, subscribers, trial
from wakeful.pages.widgets.form import Form, number_or_text
from wakeful.pages.widgets.offers import Offers
from wakeful.pages.widgets.session import Item


@dataclass
class _Draft:
    """An edit under way. Once touched, it lasts while the viewer visits other pages."""

    saved: Item
    version: int | None
    key: str = field(default_factory=lambda: uuid4().hex)
    tried: bool = False
    untouched: Item | None = None
    """The document as it was first drawn."""
    touched: bool = False


def render() -> None:
    name = st.query_params.get("name", "")
    drafts: dict[str, _Draft] = st.session_state.setdefault("drafts", {})
    arrived = session.visit().get("form of") != name
    session.visit()["form of"] = name
    came_from = st.query_params.get("on", ""), st.query_params.get("source", "")
    if name not in drafts or (arrived and not drafts[name].touched):
        agent = session.call("agent/get", name=name) if name else None
        if agent and agent["package"]:
            session.go("agent", name=name)
        drafts[name] = _Draft(agent["declaration"], agent["version"]) if agent else _Draft({}, None)
    draft = drafts[name]
    layout.heading("Edit agent" if name else "New agent", "Say when it wakes, what it does, and when to ask you.")
    form = _fields(draft, Offers(*came_from))
    draft.untouched = draft.untouched or form.document
    draft.touched |= form.document != draft.untouched

    current = _stored(form.document.get("name"))
    overtaken = bool(name and current and current["version"] != draft.version)
    if overtaken and documents.identical(form.document, draft.saved):
        del drafts[name]
        st.rerun()
    with st.container(horizontal=True):
        saving = st.button("Save over their changes" if overtaken else "Save agent", type="primary")
        if st.button("Discard changes", type="tertiary"):
            del drafts[name]
            _leave(name)
    if overtaken and current:
        literal.alert(f"{current['saved_by']} saved this agent while you were editing it.", "warning")
    if current and not name:
        form.problems.unreadable.append(Problem("name", "There is already an agent of this name. Choose another."))
    draft.tried |= saving
    if _checked(form, draft, saving=saving) and saving:
        del drafts[name]
        _leave(form.document["name"])


def _leave(name: str) -> None:
    if name:
        session.go("agent", name=name)
    session.go("")


def _stored(name: str | None) -> Item | None:
    try:
        return session.call("agent/get", name=name)
    except (NotFound, Invalid, Forbidden):
        return None


def _checked(form: Form, draft: _Draft, *, saving: bool) -> bool:
    """Check the agent, or save it, and show what is wrong."""
    problems = form.problems.unreadable
    try:
        checked = session.call("agent/put" if saving and not problems else "agent/check", **form.document)
        for warning in checked["warnings"]:
            literal.alert(warning, "warning")
    except Refusal as refusal:
        problems += refusal.problems or [Problem("", refusal.message)]
    if not draft.tried:
        # A field that the viewer has not reached yet is not a mistake.
        problems = [
            each
            for each in problems
            if not each.message.startswith(("This is required", "Give exactly one", "Say when a batch"))
        ]
    elif problems:
        literal.alert("Not saved yet. Put right what is marked above.")
    form.problems.show(problems)
    return not problems


def _fields(draft: _Draft, offers: Offers) -> Form:
    form = Form(draft.key, draft.saved)
    left, right = st.columns([1, 2])
    with left:
        form.text("name", "Name", placeholder="issue-greeter", disabled=bool(draft.saved))
    with right:
        form.text("purpose", "Purpose", placeholder="Thanks whoever opens an issue")
    st.header("Subscribers", anchor=False)
    _subscribers(form, offers)
    st.header("Hosts it can reach", anchor=False)
    hosts.edit(form)
    with st.expander("More settings"):
        form.text("concurrency", "Tasks at once", read=number_or_text, placeholder="1")
        form.choices("secrets", "Secrets it may use", offers.secrets, placeholder="Those picked above")
        form.choices("permissions", "Permissions", ops_for_agents(), placeholder="Just what its subscribers need")
        form.text("note", "Note for the next operator", lines=True)
        form.flag("wired", "Wired", default=True, help="Untick it to declare an agent that nothing starts yet.")
    granted = form.document.get("secrets", [])
    if picked := sorted(_secrets_named(form.document) - _secrets_named(form.saved) - set(granted)):
        form.document["secrets"] = [*granted, *picked]
    return form


def _subscribers(form: Form, offers: Offers) -> None:
    saved = form.saved.get("subscribers", [])
    entries = form.entries("subscribers", len(saved) if form.saved else 1)
    edited = []
    with form.field("subscribers"), st.container():
        for position, number in enumerate(entries):
            start = saved[number] if number < len(saved) else _new_subscriber(number)
            subscriber = Form(f"{form.key}/subscribers/{number}", start, f"subscribers[{position}]", form.problems)
            with st.container(border=True, key=subscriber.key):
                with st.container(horizontal=True, vertical_alignment="bottom"):
                    subscriber.text("name", "Subscriber name")
                    entries.remove_button(number, "Remove subscriber")
                subscribers.edit(subscriber, offers)
                trial.draw(form.document, subscriber, offers)
            edited.append(subscriber.document)
        entries.add_button("Add a subscriber")
    form.put("subscribers", edited, touched=True, blank=not edited and "subscribers" not in form.saved)


def _new_subscriber(number: int) -> Item:
    return {"name": f"job-{number + 1}" if number else "main", "trigger": {}, "do": {"op": reactions.SEND}}


def _secrets_named(agent: Any) -> set[str]:
    return {request["secret"] for request in hosts.requests_of(agent) if request.get("secret")}
