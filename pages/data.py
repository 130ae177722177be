"""Data: collections, their records, and bringing in a file."""

from functools import partial
from typing import Any

import streamlit as st

from wakeful.engine.refusals import Conflict, Refusal
from wakeful.pages.widgets import layout, literal, live, making, owners, session
from wakeful.pages.widgets.connections import partners
from wakeful.pages.widgets.data import importing, records
from wakeful.pages.widgets.form import Form, as_json, from_json
from wakeful.pages.widgets.session import Item

_SCHEMA_EXAMPLE = '{"properties": {"amount": {"type": "number"}}, "required": ["amount"]}'


def render() -> None:
    actions = layout.heading("Data", "Your records. Adding, changing or deleting one can wake an agent.")
    collections = {each["name"]: each for each in session.every("collection/list")}
    if session.may("collection/put"):
        with (
            actions,
            st.popover("New collection", icon=":material/add:", type="primary", key=f"new-{len(collections)}"),
        ):
            _create(collections)
    if not collections:
        layout.empty("No collections yet", "Make one, then add records to it or import a CSV or Excel file.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Collection", sorted(collections), key="collection", bind="query-params", width=280)
        collection = collections[name]
        held = "A partner's, read-only" if collection["mount"] else literal.counted(collection["records"], "record")
        literal.text(held, quiet=collection["description"] or f"Its topics start with record.{name}")
        if collection["mount"]:
            layout.status(partners.badge(collection["mount"]))
    if collection["mount"] and not _partner_answers(name):
        return
    sections = {
        "Records": ("record/list", records.draw),
        "Import": ("record/import", importing.draw),
        "Settings": ("collection/put", _settings),
    }
    if collection["mount"]:
        sections = {"Records": sections["Records"]}
    if allowed := {title: partial(draw, collection) for title, (op, draw) in sections.items() if session.may(op, name)}:
        layout.tabs(allowed)
    else:
        layout.empty("Your role does not include its records", f'An owner can give you "record/list:{name}".')


def _partner_answers(name: str) -> bool:
    """Says why, if it does not. A viewer who may not list mounts learns that from reading it."""
    mounts = live.watch(
        lambda: [each for each in session.offered("mount/list") if each["name"] == name and each["why"]]
    )
    for mount in mounts:
        partners.trouble(mount)
    return not mounts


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
    if package := owners.of("collection").get(name):
        owners.notice(package, "edit and import its records")
        if collection["json_schema"] is not None:
            literal.document(collection["json_schema"])
        return
    saved: dict[str, Any] = {
        "name": name,
        "description": collection["description"],
        "schema": collection["json_schema"],
    }
    form = Form(f"collection/{collection['created_at']}/{as_json(saved)}", saved)
    form.text("description", "Description")
    about = "Optional. Every record must meet it, those already here included."
    form.text("schema", "JSON Schema", lines=True, read=from_json, placeholder=_SCHEMA_EXAMPLE, help=about)
    with st.container(horizontal=True):
        saving = st.button("Save settings", type="primary")
        consequence = "All its records go with it, and its shares are revoked. No agent is woken."
        if session.may("collection/delete", name) and layout.confirmed("Delete collection", name, consequence):
            session.call("collection/delete", name=name)
            session.go("data")
    if session.visit().pop("settings saved", False):
        literal.alert("Saved.", "success")
    if saving and making.send(form, "collection/put") is not None:
        session.visit()["settings saved"] = True
        st.rerun()
