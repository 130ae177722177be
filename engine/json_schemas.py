"""Users' JSON Schemas: checking one, holding data to one, and sketching one from an example."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, NoReturn

import jsonschema_rs
from pydantic import AfterValidator
from pydantic_core import from_json

from wakeful.engine import documents
from wakeful.engine.refusals import Invalid, Problem

_TYPE_NAMES = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}


def _validator(schema: dict[str, Any]) -> jsonschema_rs.Validator:
    return _compiled(documents.dump(schema))


@lru_cache(maxsize=256)  # Every record written and event published asks, in the writer.
def _compiled(schema: bytes) -> jsonschema_rs.Validator:
    # Its patterns take bounded time. Python's own can backtrack for hours on an ordinary name, holding the GIL.
    return jsonschema_rs.validator_for(from_json(schema), retriever=_fetch_nothing)


def _fetch_nothing(uri: str) -> NoReturn:
    raise LookupError("a $ref may point only inside the schema")


def _checked(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        _validator(schema)
    except jsonschema_rs.ValidationError as error:
        raise ValueError(f"This is not a JSON Schema: at {_path('$', error)}, {error.message[:200]}") from None
    return schema


def _path(start: str, error: jsonschema_rs.ValidationError) -> str:
    return start + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in error.instance_path)


JsonSchema = Annotated[dict[str, Any], AfterValidator(_checked)]


class Conformer:
    def __init__(self, schema: dict[str, Any], owner: str) -> None:
        self._validator = _validator(schema)
        self._owner = owner

    def require(self, data: Any, field: str = "data") -> None:
        try:
            self._validator.validate(data)
        except jsonschema_rs.ValidationError as error:
            why = f"{error.message[:300]}, by the schema of {self._owner}."
            raise Invalid.of(Problem(_path(field, error), why)) from None


def types_of_fields(schema: dict[str, Any]) -> dict[str, list[str]]:
    """Each field that a schema names at its top, with the types that it allows, if it says."""
    stated = {name: each.get("type", []) for name, each in schema.get("properties", {}).items() if type(each) is dict}
    return {name: [types] if isinstance(types, str) else types for name, types in stated.items()}


def sketch(example: Any) -> dict[str, Any]:
    """A schema that says what one example holds."""
    if isinstance(example, dict):
        return {"type": "object", "properties": {name: sketch(value) for name, value in example.items()}}
    if isinstance(example, list):
        return {"type": "array", **({"items": sketch(example[0])} if example else {})}
    return {"type": _TYPE_NAMES[type(example)]}


def paths_in(schema: Any, prefix: str = "") -> Iterator[str]:
    """The dotted path of every field that a schema names, as `where` and templates write them."""
    if isinstance(schema, dict):
        inner = schema.get("properties") or ({"0": schema["items"]} if "items" in schema else {})
        for name, each in inner.items():
            yield prefix + name
            yield from paths_in(each, f"{prefix}{name}.")
