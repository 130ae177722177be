"""Topics: the catalog of what can wake an agent, and declaring one's own."""

from math import ceil

import streamlit as st

from wakeful.pages.widgets import acting, lately, layout, literal, making, owners, session
from wakeful.pages.widgets.agent_form.offers import own_first
from wakeful.pages.widgets.form import from_json
from wakeful.pages.widgets.session import Item

_PUT = "topic/put"
_A_PAGE = 20
_SUBSCRIBERS_SHOWN = 3
_ORIGINS = {"built-in": "Built in", "source": "From a source", "declared": "Declared", "learnt": "Undeclared"}


def render() -> None:
    with layout.heading("Topics", "Every kind of event that can wake an agent."):
        st.button("Refresh", icon=":material/refresh:")
    topics = sorted(session.every("topic/list"), key=own_first)
    with st.container():
        acting.outcome()
    if session.may(_PUT):
        with st.expander("Declare a topic of your own", key="declare"):
            _declare([each["name"] for each in topics if each["origin"] == "declared"])
    search = layout.search("Find by name, description or subscriber").casefold()
    found = [each for each in topics if search in " ".join(_searched(each)).casefold()]
    if not found:
        layout.empty("No topic matches", "Try fewer letters.")
        return
    listed, pages = st.container(), ceil(len(found) / _A_PAGE)
    number = st.pagination(pages, key=f"topics-page-{search}") if pages > 1 else 1
    with listed:
        _table(found[(number - 1) * _A_PAGE : number * _A_PAGE])


def _searched(topic: Item) -> list[str]:
    return [topic["name"], topic["description"], _ORIGINS[topic["origin"]], *topic["subscribers"]]


def _declare(declared: list[str]) -> None:
    form = making.form_for(_PUT)
    left, right = st.columns([1, 2])
    with left:
        form.text("name", "Topic name", placeholder="app.order.paid", help="It starts with `app.`")
    with right:
        form.text("description", "Description", placeholder="An order was paid.")
    about = "Publishing data that does not meet it is refused."
    form.text(
        "schema", "JSON Schema (optional)", lines=True, read=from_json, placeholder='{"required": ["id"]}', help=about
    )
    making.submit(form, _PUT, "Replace topic" if form.document.get("name") in declared else "Declare topic")
    if (made := making.just_made(_PUT)) and made["name"] in declared:
        literal.alert(f"{made['name']} is declared.", "success")


def _table(topics: list[Item]) -> None:
    table = layout.Table("topic", {"Topic": 4.4, "Origin": 1.5, "Events": 2.3, "Subscribers": 2.4, "": 1})
    for topic in topics:
        name, origin, events, subscribers, more = table.row(topic["name"])
        with name:
            literal.text(topic["name"], strong=True, quiet=topic["description"])
        with origin:
            literal.text(_ORIGINS[topic["origin"]])
        with events:
            last = topic["last_at"] and f"Last {session.local(topic['last_at'])}"
            literal.text(f"{topic['events']:,}" if last else "None yet", quiet=last, label="Events")
        with subscribers:
            literal.some(topic["subscribers"], _SUBSCRIBERS_SHOWN, "None", label="Subscribers")
        with more:
            is_open = session.may("topic/get") and layout.details(topic["name"])
        if is_open:
            with table.below():
                _details(session.call("topic/get", name=topic["name"]))


def _details(topic: Item) -> None:
    fields, schema, example = st.columns([2, 3, 3])
    with fields:
        literal.text("Fields", strong=True)
        if topic["fields"]:
            literal.code("\n".join(topic["fields"]), short=True)
        else:
            literal.quiet("They are learnt from its first event.")
    with schema:
        literal.text("Schema", strong=True)
        _document(topic["json_schema"], "It has none yet.")
    with example:
        literal.text("Last example", strong=True)
        _document(topic["example"], lately.none("No event has come yet."))
    consequence = "Its description and schema go. Its events and subscribers stay."
    removable = topic["origin"] == "declared" and session.may("topic/delete", topic["name"])
    if package := owners.of("topic").get(topic["name"]):
        owners.notice(package)
    elif removable and layout.confirmed("Undeclare", topic["name"], consequence):
        with acting.attempt():
            session.call("topic/delete", name=topic["name"])


def _document(data: object, otherwise: str) -> None:
    if data is None:
        literal.quiet(otherwise)
    else:
        literal.document(data)
