"""What a model is told to do, and the shape of its answer."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.reactions.model import tools
from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import rows
from wakeful.pages.widgets.form import Form, as_json, from_json, select, switch, text_box

Schema = dict[str, Any]

_ANSWERS = {"words": "In words", "fields": "As fields", "schema": "By a JSON Schema"}
_CHOICE = "One of"
_TYPES: dict[str, Schema] = {
    "Text": {"type": "string"},
    _CHOICE: {"type": "string"},
    "Number": {"type": "number"},
    "Whole number": {"type": "integer"},
    "True or false": {"type": "boolean"},
    "List of texts": {"type": "array", "items": {"type": "string"}},
}


class _Field(NamedTuple):
    name: str = ""
    type: str = "Text"
    detail: str = ""
    """Its choices, or else what it means."""

    @property
    def schema(self) -> Schema:
        if self.type == _CHOICE:
            return _TYPES[self.type] | {"enum": [each.strip() for each in self.detail.split(",") if each.strip()]}
        return _TYPES[self.type] | ({"description": self.detail} if self.detail else {})


def edit(form: Form) -> None:
    form.text("model", "Instruction", lines=True, placeholder="Read the issue, and say whether it is a bug.")
    saved = form.saved.get("output")
    fields = _fields_of(saved)
    shown = "words" if saved is None else "fields" if fields else "schema"
    about = "An answer with a shape is checked, and later steps can quote its fields."
    match switch(form, "output", "It answers", _ANSWERS, shown, help=about):
        case "words":
            form.put("output", None, touched=saved is not None, blank=True)
        case "fields":
            with form.field("output"):
                edited = list(_rows(form, fields))
                _refuse_unfinished(edited)
                form.put("output", _schema_of(edited), touched=not fields or edited != fields, blank=not edited)
        case "schema":
            form.text("output", "JSON Schema", lines=True, read=from_json, write=as_json)
    form.narrowing("tools", "It has fewer tools than the agent", tools.op_names())


def _rows(form: Form, saved: list[_Field]) -> Iterator[_Field]:
    entries = form.entries("output", len(saved) or 1)
    for position, number in enumerate(entries):
        shown = saved[number] if number < len(saved) else _Field()
        row, labels = Form(f"{form.key}/output/{number}", {}), rows.labelled_once(position)
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            name = text_box("Answer field", shown.name, width=200, **row.widget("name"), **labels)
            kind = select("Answer type", _TYPES, shown.type, width=160, **row.widget("type"), **labels)
            example = "bug, request, question" if kind == _CHOICE else None
            detail = text_box(
                "Meaning, or choices", shown.detail, placeholder=example, **row.widget("detail"), **labels
            )
            entries.remove_button(number)
        if name or detail:
            yield _Field(name, kind, detail)
    entries.add_button("Add an answer field")


def _refuse_unfinished(fields: list[_Field]) -> None:
    for field in fields:
        if not field.name:
            raise Invalid("A field has no name. Give it one.")
        if field.schema.get("enum") == []:
            raise Invalid(f'List the choices of "{field.name}", with commas between them.')
    rows.refuse_repeats([field.name for field in fields], "field")


def _schema_of(fields: list[_Field]) -> Schema:
    properties = {field.name: field.schema for field in fields}
    return {"type": "object", "properties": properties, "required": list(properties)}


def _fields_of(schema: Mapping[str, Any] | None) -> list[_Field]:
    """None at all, unless they say everything that the schema does."""
    stated = (schema or {}).get("properties", {})
    fields = [_field(name, each) for name, each in stated.items() if name and isinstance(each, dict)]
    return fields if documents.same(_schema_of(fields), schema) else []


def _field(name: str, schema: Schema) -> _Field:
    if schema.get("enum"):
        return _Field(name, _CHOICE, ", ".join(map(str, schema["enum"])))
    kind = next((kind for kind, each in _TYPES.items() if each["type"] == schema.get("type")), "Text")
    return _Field(name, kind, schema.get("description", ""))
