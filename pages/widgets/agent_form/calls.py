"""One call of an op. Its fields come from its input schema, so a new op needs nothing here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import streamlit as st

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.hosts import METHODS
from wakeful.engine.ops.registry import Op, ops_for_agents
from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import literal, rows
from wakeful.pages.widgets.form import Form, as_json, as_typed, from_json, number_or_text, switch

SEND = "http/send"
LOOKUP = "record/list"

_BODIES = {"JSON fields": "json", "Raw JSON": "json", "Form": "form", "Text": "text", "None": None}
_READERS: dict[str, Callable[[str], Any]] = {"string": str, "integer": number_or_text}
_LABELS = {"q": "Matching", "json": "JSON"}
_FOUND = "If it finds nothing, the task ends here. Otherwise templates can quote {{ found.items | length }}."
_OBJECTS = {"fields": "Field by field", "whole": "JSON, or one template"}
_PROSE = 10_000


def edit(form: Form, label: str, secrets: Sequence[str]) -> None:
    _call(form, label, [SEND, *ops_for_agents()], secrets)


def edit_lookup(form: Form) -> None:
    reading = [name for name, op in ops_for_agents().items() if op.kind == "read"]
    _call(form, "Lookup", [LOOKUP, *reading])
    literal.quiet(_FOUND)


def edit_retry(form: Form) -> None:
    attempts, backoff = st.columns(2)
    with attempts:
        form.text("attempts", "Tries in all", read=number_or_text, placeholder="8")
    with backoff:
        form.text("backoff", "First wait between tries", placeholder="2s")


def _actions_of(agent: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each reaction and pipeline step of a declaration, which may be unfinished."""
    reactions = (each.get("do", {}) for each in agent.get("subscribers", []))
    return [action for each in reactions for action in (each.get("pipeline") or {"do": each}).values()]


def asks_a_model(agent: Mapping[str, Any]) -> bool:
    return any(action.get("model") for action in _actions_of(agent))


def requests_of(agent: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [action.get("args", {}) for action in _actions_of(agent) if action.get("op") == SEND]


def title_of(name: str) -> str:
    if name == SEND:
        return "Send an HTTP request"
    op = ops_for_agents().get(name)
    return f"{name}: {op.doc.partition('.')[0]}" if op else name


def _call(form: Form, label: str, among: Sequence[str], secrets: Sequence[str] = ()) -> None:
    ops = ops_for_agents()
    name = form.choice("op", label, among, among[0], format_func=title_of)
    form.put("op", name, touched=True)
    saved = form.saved.get("args", {}) if name == form.saved.get("op") else {}
    args = Form(f"{form.key}/{name}", saved, form.path_of("args"), form.problems)
    if name == SEND:
        _request(args, secrets)
    elif name in ops:
        _from_schema(args, ops[name], but=("cursor", "host"))
    form.problems.place(args.path)
    form.put("args", args.document, touched=True, blank=not args.document and "args" not in form.saved)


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
    form.folded("Headers and reply", lambda: _rest_of_request(form), expanded=bool(form.saved.get("headers")))


def _rest_of_request(form: Form) -> None:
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
    whole = _schema_of(op)
    needed = [name for name in whole.get("required", ()) if name not in _filled_in(op)]
    for name, schema in sorted(whole["properties"].items(), key=lambda each: each[0] not in needed):
        if name in but:
            continue
        options = schema.get("anyOf", [schema])[0]
        label = _LABELS.get(name) or name.replace("_", " ").capitalize()
        about, default = schema.get("description"), schema.get("default")
        if "enum" in options:
            form.choice(name, label, options["enum"], default, help=about)
        elif options.get("type") == "boolean" and isinstance(form.saved.get(name, False), bool):
            form.flag(name, label, default=bool(default), help=about)
        elif options.get("type") == "object":
            _object(form, name, label, about)
        else:
            read = _READERS.get(options.get("type"), json_or_text)
            example = "Its own" if name in _filled_in(op) else as_typed(default) if default else None
            form.text(
                name, label, lines=options.get("maxLength", 0) >= _PROSE, read=read, help=about, placeholder=example
            )


@cache
def _schema_of(op: Op) -> dict[str, Any]:
    return op.input.model_json_schema()


def _filled_in(op: Op) -> Collection[str]:
    """The arguments that a task need not give."""
    return op.for_agent(Agent.model_construct(name=""), {})


def _object(form: Form, name: str, label: str, about: str | None) -> None:
    shown = "whole" if isinstance(form.saved.get(name), str) else "fields"
    if switch(form, name, label, _OBJECTS, shown, help=about) == "fields":
        fields = form if shown == "fields" else Form(form.key, {}, form.path, form.problems)
        rows.fields(fields, name, "field", typed=True)
        form.put(name, fields.document.get(name), touched=True, blank=name not in fields.document)
    else:
        form.text(
            name, label, lines=True, read=json_or_text, placeholder="{{ event.data }}", label_visibility="collapsed"
        )


def json_or_text(typed: str) -> Any:
    if typed.lstrip().startswith(("{", "[")) and not typed.lstrip().startswith(("{{", "{%")):
        return from_json(typed)
    with suppress(Refusal):
        return from_json(typed)
    return typed
