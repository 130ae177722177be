"""Writes ops.md from the registry: `uv run docs/generate_ops.py`."""

from datetime import timedelta
from pathlib import Path
from typing import get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from wakeful.engine import documents
from wakeful.engine.declarations.values import spell
from wakeful.engine.ops.registry import Op, ops
from wakeful.engine.ops.shapes import Listing, Page

_OPENING = """# Ops

This page is written from the code by `docs/generate_ops.py`. [The API and command line](api.md) says how to call an
op, and `GET /api/openapi.json` has the full schemas."""


def page() -> str:
    return "\n\n".join([_OPENING, *map(_section, ops().values())]) + "\n"


def _section(op: Op) -> str:
    facts = [f"Needs `{op.permission(op.scope and op.scope.upper())}`."]
    if op.for_agents:
        facts.append("An agent can call it.")
    fields = op.input.model_fields
    if issubclass(op.input, Listing):
        facts.append("Takes a [list's](api.md#lists) `q`, `limit` and `cursor`.")
        fields = {name: field for name, field in fields.items() if name not in Listing.model_fields}
    rows = [_row(field.alias or name, field) for name, field in fields.items()]
    table = "\n".join(["| takes | default | meaning |", "| --- | --- | --- |", *rows]) if rows else ""
    return "\n\n".join(filter(None, [f"## {op.name}", op.doc, " ".join(facts), table, _gives(op.output)]))


def _row(name: str, field: FieldInfo) -> str:
    return f"| `{name}` | {_default(field)} | {' '.join((field.description or '').split())} |"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, "", [], {}):
        return ""
    value = spell(field.default) if isinstance(field.default, timedelta) else field.default
    return f"`{documents.dump(value).decode()}`"


def _gives(output: type[BaseModel]) -> str:
    paged = issubclass(output, Page)
    view = get_args(output.model_fields["items"].annotation)[0] if paged else output
    names = ", ".join(f"`{name}`" for name in view.model_fields)
    return names and f"Gives {'a page of ' if paged else ''}{names}."


if __name__ == "__main__":
    Path(__file__).with_name("ops.md").write_text(page())
