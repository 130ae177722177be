"""Data: collections, their records, and bringing in a file."""

from typing import Any

import streamlit as st

from wakeful.engine.refusals import Conflict, Refusal
from wakeful.pages.widgets import importing, layout, literal, records, session
from wakeful.pages.widgets.form import Form, as_json, from_json
from wakeful.pages.widgets.session import Item

_SCHEMA_EXAMPLE = '{"properties": {"amount": {"type": "number"}}, "required": ["amount"]}'


def render() -> None:
    actions = layout.heading("Data", "Your records. Adding, changing or deleting one can wake an agent.")
    collections = {each["name"]: each for each in session.items("collection/list", limit=1000)}
    with actions, st.popover("New collection", icon=":material/add:", type="primary", key=f"new-{len(collections)}"):
        _create(collections)
    if not collections:
        layout.empty("No collections yet", "Make one, then add records to it or import a CSV or Excel file.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Collection", sorted(collections), key="collection", bind="query-params", width=280)
        collection = collections[name]
        count = f"{collection['records']:,} record{'' if collection['records'] == 1 else 's'}"
        literal.text(count, quiet=collection["description"] or f"Its topics start with record.{name}")
    sections = {"Records": records.draw, "Import": importing.draw, "Settings": _settings}
    for tab, draw in zip(st.tabs(list(sections)), sections.values(), strict=True):
        with tab:
            try:
                draw(collection)
            except Refusal as refusal:
                literal.alert(refusal.message)


def _create(taken: dict[str, Item]) -> None:
    with st.form("new-collection", border=False):
        name = st.text_input("Collection name", placeholder="deals").strip()
        if not st.form_submit_button("Create collection", type="primary"):
            return
    try:
        if name in taken:  # Putting it again would remove its schema.
            raise Conflict(f'There is already a collection "{name}".')
        session.call("collection/put", name=name)
    except Refusal as refusal:
        literal.problem(refusal.message)
        return
    session.go("data", collection=name)


def _settings(collection: Item) -> None:
    name = collection["name"]
    saved: dict[str, Any] = {"description": collection["description"], "schema": collection["json_schema"]}
    form = Form(f"collection/{name}/{collection['created_at']}/{as_json(saved)}", saved)
    form.text("description", "Description")
    about = "Optional. Every record must meet it, those already here included."
    form.text("schema", "JSON Schema", lines=True, read=from_json, placeholder=_SCHEMA_EXAMPLE, help=about)
    with st.container(horizontal=True):
        saving = st.button("Save settings", type="primary")
        if layout.confirmed("Delete collection", name, "All its records go with it. No agent is woken."):
            session.call("collection/delete", name=name)
            session.go("data")
    if session.visit().pop("settings saved", False):
        literal.alert("Saved.", "success")
    if form.problems.unreadable:
        form.problems.show(form.problems.unreadable)
    elif saving:
        try:
            session.call("collection/put", name=name, **form.document)
        except Refusal as refusal:
            form.problems.show_refusal(refusal)
            return
        session.visit()["settings saved"] = True
        st.rerun()
