"""Writes the reference from the code: `uv run docs/generate.py`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from wakeful.engine import documents
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.mailbox import Mailbox
from wakeful.engine.declarations.poll import Poll
from wakeful.engine.declarations.values import spell
from wakeful.engine.ops.registry import Op, ops
from wakeful.engine.ops.shapes import Listing, Page
from wakeful.engine.service import Offered
from wakeful.engine.sources.mail import collecting
from wakeful.engine.sources.polls import sweeping
from wakeful.engine.sources.schemes import SCHEMES
from wakeful.engine.sources.streams import messages
from wakeful.engine.team.roles import LEAST_ROLE
from wakeful.testing import Sandbox

Schema = dict[str, Any]

_WRITTEN = "This page is written from the code by `docs/generate.py`."
_OPS = f"""# Ops

{_WRITTEN} [The API and command line](api.md) says how to call an op, and
`GET /api/openapi.json` has the full schemas.
Beside each op's permission is the least [built-in role](team.md#roles) that holds it."""
_DECLARATIONS = f"""# Declarations

{_WRITTEN} It gives every key of an [agent](agents.md),
and then the other objects that [ops](ops.md) take.

A duration is a number and a unit: `500ms`, `30s`, `15m`, `2h`, `7d`. A time is ISO 8601, with an offset."""
_TOPICS = f"""# Topics

{_WRITTEN} A [trigger](triggers.md) can name any of these. On a running server,
`topic/list` gives them for your own sources, with their volumes.
Beside them are `app.…`, whose data is what `event/publish` was given, and `clock.AGENT.SUBSCRIBER`, for a
[schedule](schedules.md)'s slots."""
_HOOKS = """## Webhooks

A delivery's topic is `hook.NAME.KIND`, and its data is [its body](webhooks.md#the-events-data). These kinds are known
beforehand. Any other is learnt when it first arrives."""

_TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}


def pages() -> dict[str, str]:
    """By file name."""
    parts = {"ops.md": _ops(), "declarations.md": _declarations(), "topics.md": _topics()}
    return {name: "\n\n".join(filter(None, each)) + "\n" for name, each in parts.items()}


def _ops() -> Iterator[str]:
    yield _OPS
    by_noun: dict[str, list[str]] = {}
    for name in ops():
        noun, verb = name.split("/")
        by_noun.setdefault(noun, []).append(f"[{verb}](#{noun}{verb})")
    yield _table(["noun", "verbs"], [[noun, " ".join(verbs)] for noun, verbs in by_noun.items()])
    for op in ops().values():
        yield from _op(op)


def _op(op: Op) -> Iterator[str]:
    facts = [f"Needs `{op.permission(op.scope and op.scope.upper())}` ({LEAST_ROLE[op.needs]})."]
    if op.for_agents:
        facts.append("An agent can call it.")
    shared = {Listing: "a [list's](api.md#lists) `q`, `limit` and `cursor`", Agent: "an [agent](declarations.md#agent)"}
    said: Iterable[str] = ()
    for base, words in shared.items():
        if issubclass(op.input, base):
            facts.append(f"Takes {words}.")
            said = base.model_fields
    yield from (f"## {op.name}", op.doc, " ".join(facts), _keys(op.input, "declarations.md", said), _gives(op.output))


def _gives(output: type[BaseModel]) -> str:
    paged = issubclass(output, Page)
    view = get_args(output.model_fields["items"].annotation)[0] if paged else output
    return _code(view.model_fields) and f"Gives {'a page of ' if paged else ''}{_code(view.model_fields)}."


def _declarations() -> Iterator[str]:
    yield _DECLARATIONS
    fields = (field for op in ops().values() for field in op.input.model_fields.values())
    for model in dict.fromkeys(
        [*_models_in(Agent), *(each for field in fields for each in _models_in(field.annotation))]
    ):
        yield from (f"## {_title(model.__name__)}", model.__doc__ or "", _keys(model))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Each comes before those that it holds, and an agent's subscribers before its lesser parts."""
    inner = get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        fields = sorted(annotation.model_fields.items(), key=lambda item: item[0] != "subscribers")
        inner = tuple(field.annotation for _, field in fields)
    for each in inner:
        yield from _models_in(each)


def _keys(model: type[BaseModel], page: str = "", left_out: Iterable[str] = ()) -> str:
    schemas = model.model_json_schema()["properties"]
    rows = [
        [f"`{key}`", _type(schemas[key], page), _default(field), field.description or ""]
        for name, field in model.model_fields.items()
        if name not in left_out and (key := field.alias or name)
    ]
    return _table(["key", "type", "default", "meaning"], rows)


def _type(schema: Schema, page: str) -> str:
    match schema:
        case {"$ref": reference}:
            title = _title(reference.rpartition("/")[2])
            return f"[{title.lower()}]({page}#{title.lower().replace(' ', '-')})"
        case {"anyOf": options} | {"oneOf": options}:
            return " or ".join(dict.fromkeys(_type(each, page) for each in options if each.get("type") != "null"))
        case {"enum": values}:
            return _code(map(_json, values))
        case {"const": value}:
            return _code([_json(value)])
        case {"type": "array", "items": item} if item:
            return f"list of {_type(item, page)}"
        case {"type": "array"}:
            return "list"
        case {"type": "object", "additionalProperties": dict(value)} if value:
            return f"{_type(value, page)}, by name"
        case {"format": "date-time"}:
            return "time"
        case {"pattern": _, "examples": ["30s", *_]}:
            return "duration"
    kind: str = schema.get("type", "any")
    return _TYPES.get(kind, kind)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, BaseModel) or field.default in (None, "", [], {}):
        return ""
    return f"`{_json(spell(field.default) if isinstance(field.default, timedelta) else field.default)}`"


def _topics() -> Iterator[str]:
    yield _TOPICS
    built_in, of_sources = _catalog()
    # These would connect to their hosts as soon as they were saved.
    of_sources += [
        sweeping.offer(Poll.parse({"name": "name", "url": "https://host", "schedule": {"every": "1h"}})),
        collecting.offer(Mailbox.parse({"name": "name", "host": "example.com", "user": "the mailbox's user"})),
        Offered("nats.name.>", "A message in the stream.", messages.SCHEMA),
    ]
    yield from ("## From sources", _offers(of_sources), "## From the engine", _offers(built_in), _HOOKS)
    yield _table(["scheme", "kinds"], [[f"`{name}`", _code(scheme.kinds)] for name, scheme in SCHEMES.items()])


def _catalog() -> tuple[list[Offered], list[Offered]]:
    """What an empty server offers, and what a collection and a folder add."""

    def offered() -> list[Offered]:
        details = (sandbox.op("topic/get", name=each["name"]) for each in sandbox.all("topic"))
        return [Offered(each["name"], each["description"], each["json_schema"]) for each in details]

    with TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        built_in = offered()
        sandbox.op("collection/put", name="name")
        sandbox.op("folder/put", name="name", path=folder)
        return built_in, [each for each in offered() if each.topic.split(".")[1] == "name"]


def _offers(offers: Iterable[Offered]) -> str:
    """The sample sources are all called `name`, at `host`."""
    rows = []
    for topic, description, given in offers:
        schema: Schema = given or {}
        words = (re.sub(r"\b(name|host)\b", lambda word: word[0].upper(), each) for each in (f"`{topic}`", description))
        rows.append([*words, _code(schema.get("properties", ()))])
    return _table(["topic", "meaning", "data"], sorted(rows))


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows] if rows else []
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _title(class_name: str) -> str:
    return re.sub(r"(?<=[a-z])[A-Z]", lambda capital: f" {capital[0].lower()}", class_name)


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _json(value: object) -> str:
    return documents.dump(value).decode()


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, "utf-8")
