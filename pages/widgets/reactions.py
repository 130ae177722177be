"""What a subscriber does. An op's fields come from its input schema, so a new op needs nothing here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, get_args

import streamlit as st

from wakeful.engine.declarations.hosts import Method
from wakeful.engine.ops.registry import Op, ops_for_agents
from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import literal, rows
from wakeful.pages.widgets.form import Form, as_json, as_typed, from_json, number_or_text

SEND = "http/send"
LOOKUP = "record/list"
METHODS = get_args(get_args(Method)[0])

_BODIES = {"JSON fields": "json", "Raw JSON": "json", "Form": "form", "Text": "text", "None": None}
_READERS: dict[str, Callable[[str], Any]] = {"string": str, "integer": number_or_text}
_LABELS = {"q": "Matching"}
_FOUND = "If it finds nothing, the task ends here. Otherwise templates can quote {{ found.items | length }}."
_OF_ONE = "Any text can quote the event, as in {{ event.data.issue.title }}."
_OF_A_BATCH = "Any text can quote the batch's events, as in {{ events | length }}."


def edit(form: Form, secrets: Sequence[str], *, batched: bool) -> None:
    _call(form, "Then", [SEND, *ops_for_agents()], _OF_A_BATCH if batched else _OF_ONE, secrets)


def edit_lookup(form: Form) -> None:
    reading = [name for name, op in ops_for_agents().items() if op.kind == "read"]
    _call(form, "Lookup", [LOOKUP, *reading], _FOUND)


def _call(form: Form, label: str, among: Sequence[str], hint: str, secrets: Sequence[str] = ()) -> None:
    ops = ops_for_agents()
    name = form.choice("op", label, among, format_func=lambda each: _title(ops, each))
    saved = form.saved.get("args", {}) if name == form.saved["op"] else {}
    args = Form(f"{form.key}/{name}", saved, form.path_of("args"), form.problems)
    literal.quiet(hint)
    if name == SEND:
        _request(args, secrets)
    elif name in ops:
        _from_schema(args, ops[name], but=("cursor",))
    form.problems.place(args.path)
    form.put("args", args.document, touched=True, blank=not args.document and "args" not in form.saved)


def _title(ops: Mapping[str, Op], name: str) -> str:
    if name == SEND:
        return "Send an HTTP request"
    return f"{name}: {ops[name].doc.partition('.')[0]}" if name in ops else name


def _request(form: Form, secrets: Sequence[str]) -> None:
    method, url, secret = st.columns([1.1, 4, 1.7])
    with method:
        form.put("method", form.choice("method", "Method", METHODS, "POST"), touched=True)
    with url:
        form.text("url", "URL", placeholder="https://api.example.com/items")
    with secret:
        about = "Add one under Connections. The agent never sees its value."
        form.choice(
            "secret", "Secret", ["", *secrets], format_func=lambda each: each or "None", placeholder="None", help=about
        )
    _body(form)
    with st.expander("Headers and reply", key=f"{form.key}#more", expanded=bool(form.saved.get("headers"))):
        rows.fields(form, "headers", "header")
        _from_schema(form, ops_for_agents()[SEND], but=("method", "url", "secret", "headers", "json", "form", "text"))


def _body(form: Form) -> None:
    saved = _body_kind(form.saved)
    # JSON that is not an object has no fields.
    offered = [kind for kind in _BODIES if (saved, kind) != ("Raw JSON", "JSON fields")]
    kind = st.segmented_control("Body", offered, default=saved, required=True, **form.widget("#body"))
    for name in ("json", "form", "text"):
        if name != _BODIES[kind] and form.saved.get(name) is not None:
            del form.document[name]
    match kind:
        case "JSON fields":
            rows.fields(form, "json", "field", typed=True)
        case "Raw JSON":
            form.text("json", "JSON", lines=True, read=from_json, write=as_json)
        case "Form":
            rows.fields(form, "form", "field")
        case "Text":
            form.text("text", "Text", lines=True)
    if kind == "JSON fields" and not form.saved and form.document["method"] in ("GET", "HEAD"):
        form.put("json", form.document.get("json"), touched=True, blank=not form.document.get("json"))


def _body_kind(args: Mapping[str, Any]) -> str:
    if not args or isinstance(args.get("json"), dict):
        return "JSON fields"
    return next((kind for kind in ("Raw JSON", "Form", "Text") if args.get(_BODIES[kind] or "") is not None), "None")


def _from_schema(form: Form, op: Op, but: Collection[str] = ()) -> None:
    whole = op.input.model_json_schema()
    for name, schema in sorted(whole["properties"].items(), key=lambda each: each[0] not in whole.get("required", ())):
        if name in but:
            continue
        options = schema.get("anyOf", [schema])[0]
        label = _LABELS.get(name) or name.replace("_", " ").capitalize()
        about, default = schema.get("description"), schema.get("default")
        if "enum" in options:
            form.choice(name, label, options["enum"], default, help=about)
        elif options.get("type") == "boolean" and isinstance(form.saved.get(name, False), bool):
            form.flag(name, label, default=bool(default), help=about)
        else:
            read = _READERS.get(options.get("type"), _json_or_text)
            form.text(name, label, read=read, help=about, placeholder=as_typed(default) if default else None)


def _json_or_text(typed: str) -> Any:
    if typed.lstrip().startswith(("{", "[")) and not typed.lstrip().startswith(("{{", "{%")):
        return from_json(typed)
    with suppress(Refusal):
        return from_json(typed)
    return typed
