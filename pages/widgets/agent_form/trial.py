"""Trying a subscriber that is not saved yet on a real event, and the fields that its templates can quote."""

import streamlit as st

from wakeful.engine.refusals import Invalid, Refusal
from wakeful.engine.routing.topics import overlap
from wakeful.pages.widgets import layout, literal, session
from wakeful.pages.widgets.agent_form import quoting
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.session import Item

_EVENTS = 10
_TOPICS = 20
_FILLED = {"once": "Only once for", "thread": "Desk thread"}
_OUTCOMES: dict[str, tuple[str, literal.Tone]] = {
    "woke": ("It would wake.", "success"),
    "batched": ("It would join a batch.", "success"),
    "error": ("Its task would fail.", "error"),
}


def draw(agent: Item, subscriber: Form, offers: Offers) -> None:
    if pattern := subscriber.document.get("trigger", {}).get("topic"):
        title = "See its fields, and try it on a real event"
        layout.panel(title, f"{subscriber.key}#trial", lambda: _panel(agent, subscriber, pattern, offers))


def _panel(agent: Item, subscriber: Form, pattern: str, offers: Offers) -> None:
    paths = [("event", "data", *path.split(".")) for path in offers.fields(pattern)]
    quoting.offer("Field to quote in a template", paths, f"{subscriber.key}#quote", leading=2)
    try:
        _try(agent, subscriber, _recent(pattern, offers))
    except Invalid as invalid:
        literal.text("Finish the fields above to try it.", quiet=_unfinished(invalid))
    except Refusal as refusal:
        literal.alert(refusal.message)


def _unfinished(invalid: Invalid) -> str:
    said = [f"{each.field.rpartition('.')[2]}: {each.message}" for each in invalid.problems]
    return "\n".join(said) or invalid.message


def _recent(pattern: str, offers: Offers) -> list[Item]:
    seen = [each for each in offers.topics if each["last_event"] and overlap(pattern, each["name"])]
    latest = sorted(seen, key=lambda each: each["last_at"], reverse=True)[:_TOPICS]
    names = ", ".join(session.quoted(each["name"]) for each in latest)
    return session.items("event/list", q=f"topic in ({names})", limit=_EVENTS) if names else []


def _try(agent: Item, subscriber: Form, recent: list[Item]) -> None:
    if not recent:
        literal.quiet("No such event has come yet. Once one has, you can try the conditions and templates on it here.")
        return
    labels = {each["id"]: f"{each['topic']}, {session.local(each['time'])} (event {each['id']})" for each in recent}
    chosen = st.selectbox("Event to try it on", labels, format_func=labels.__getitem__, key=f"{subscriber.key}#event")
    left, right = st.columns(2)
    with left:
        literal.quiet("The event's data")
        literal.document(next(each["data"] for each in recent if each["id"] == chosen))
    alone = {"name": agent.get("name") or "new-agent", "subscribers": [subscriber.document]}
    tried = session.call("subscriber/preview", id=chosen, agent=alone, subscriber=subscriber.document.get("name"))
    with right:
        literal.quiet("What would happen. Nothing is run or sent.")
        _outcome(tried)


def _outcome(tried: Item) -> None:
    words, tone = _OUTCOMES.get(tried["verdict"], ("It would not wake.", "warning"))
    literal.alert(f"{words}\n{tried['why']}", tone)
    if tried["args"] is not None:
        more = [f"{label}: {tried[key]}" for key, label in _FILLED.items() if tried[key]]
        literal.text(f"Task title: {tried['title']}", quiet="\n".join(more))
        literal.document(tried["args"])
