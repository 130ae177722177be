"""Importing a file: how it will be read, what it will change, and how far it has got."""

from base64 import b64encode
from concurrent.futures import Future, wait
from typing import Any, get_args
from uuid import uuid4

import streamlit as st

from wakeful.engine.imports import limits
from wakeful.engine.imports.options import Encoding
from wakeful.engine.imports.progress import Stage
from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import background, literal, session
from wakeful.pages.widgets.data import records
from wakeful.pages.widgets.form import Form, number_or_text
from wakeful.pages.widgets.session import Item

_LOOK_EVERY_SECONDS = 0.2
_STAGES: dict[Stage, str] = {
    "reading": "Reading lines",
    "typing": "Typing columns",
    "comparing": "Comparing rows with the collection",
    "writing": "Writing rows",
    "committing": "Saving",
}
_MODES = {"upsert": "Add and update", "replace": "Replace everything"}
_CHOICES = {
    "decimal": ("Decimal mark", {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"}),
    "dates": ("Dates", {"day_first": "Day first: 31/01/2024", "month_first": "Month first: 1/31/2024"}),
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}),
}


def draw(collection: Item) -> None:
    name = collection["name"]
    state: dict[str, Any] = session.visit().setdefault(f"import into {name}", {"key": uuid4().hex})
    if "import" in state:
        _finish(name, state)
    if outcome := state.get("outcome"):
        literal.alert(*outcome)
    upload = st.file_uploader(
        "CSV, Excel or JSON Lines file",
        key=f"{state['key']}/file",
        max_upload_size=limits.MOST_BYTES // 10**6,
        on_change=state.pop,
        args=("outcome", None),
    )
    if upload is None:
        return
    form = Form(f"{state['key']}/{upload.file_id}", {})
    _options(form)
    wake = st.checkbox("Wake agents", True, help="Untick it to load old data quietly.", **form.widget("wake"))

    def start(op: str, **more: Any) -> Future[Item]:
        return background.start(
            op, collection=name, file=b64encode(upload.getvalue()).decode(), **form.document, **more
        )

    if state.get("previewed") != (asked := (upload.file_id, form.document)):
        state.update(previewed=asked, preview=start("record/preview_import"))
    try:
        preview = _await(state["preview"], name)
    except Refusal as refusal:
        literal.alert(refusal.message)
        del state["previewed"]  # The cause may be mended elsewhere, as in the schema.
        return
    _summary(preview)
    if st.button(
        f"Import {literal.counted(preview['imported'], 'row')}", type="primary", disabled=not preview["imported"]
    ):
        state["import"] = start("record/import", wake=wake)
        st.rerun()
    _first_rows(preview)


def _options(form: Form) -> None:
    first, second = st.columns(2)
    with first:
        about = "Replacing deletes the records and fields that are not in the file."
        form.choice("mode", "What to do", _MODES, "upsert", format_func=_MODES.get, help=about)
    with second:
        form.text("id_column", "Id column", placeholder="id", help="A row updates the record that has its id.")
    with st.container(border=True):
        with st.container(horizontal=True):
            for name, (label, words) in _CHOICES.items():
                form.choice(name, label, words, format_func=words.get, placeholder="From the file")
            form.choice("encoding", "Encoding", get_args(Encoding), "utf-8")
        with st.container(horizontal=True):
            form.text("sheet", "Sheet", placeholder="The one with data")
            form.text("header_line", "Header line", read=number_or_text, placeholder="From the file")
            form.text("last_line", "Last line", read=number_or_text, placeholder="The end")
            form.choices("text_columns", "Text columns", placeholder="Type a column's name")


def _summary(preview: Item) -> None:
    ids = (
        f'Ids come from the column "{preview["id_column"]}".'
        if preview["id_column"]
        else "There is no id column, so each id is made from the row's values: a row that you edit comes in as new."
    )
    header = f" The columns are named on line {preview['header_line']}." if preview["header_line"] else ""
    literal.text(f"Preview: {_counts(preview)}.", strong=True, quiet=ids + header)
    for column in preview["columns"]:
        if column["note"]:
            literal.alert(column["note"], "warning")


def _first_rows(preview: Item) -> None:
    labels = {each["name"]: f"{each['name']} ({each['type']})" for each in preview["columns"]}
    shown = {labels.get(name, name): cells for name, cells in records.as_text(preview["rows"]).items()}
    st.dataframe(shown, hide_index=True)


def _finish(collection: str, state: dict[str, Any]) -> None:
    try:
        done = _await(state["import"], collection)
    except Refusal as refusal:
        state["outcome"] = (f"Nothing was imported. {refusal.message}", "error")
    else:
        state.update(
            outcome=(f"Imported {literal.counted(done['imported'], 'row')}: {_counts(done)}.", "success"),
            key=uuid4().hex,
        )
    del state["import"]
    st.rerun()


def _counts(result: Item) -> str:
    return ", ".join(f"{result[what]:,} {what}" for what in ("created", "updated", "unchanged", "deleted"))


def _await(call: Future[Item], collection: str) -> Item:
    place = st.empty()
    while wait([call], _LOOK_EVERY_SECONDS).not_done:
        now = session.call("record/import_progress", collection=collection)
        if now["stage"] is None:
            place.progress(0, "Waiting for its turn")
            continue
        share = min(now["done"] / now["total"], 1) if now["total"] else 0
        count = f": {now['done']:,} of {now['total']:,}" if now["total"] else ""
        place.progress((list(_STAGES).index(now["stage"]) + share) / len(_STAGES), _STAGES[now["stage"]] + count)
    place.empty()
    return call.result()
