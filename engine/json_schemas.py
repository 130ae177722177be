"""Users' JSON Schemas: checking one, holding data to one, and sketching one from an example."""

from collections.abc import Iterator
from typing import Annotated, Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from pydantic import AfterValidator
from referencing import Registry
from referencing.exceptions import Unresolvable

from wakeful.engine.refusals import Invalid, Problem

_TYPE_NAMES = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}


def _checked(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        Draft202012Validator.check_schema({"$schema": schema.get("$schema", "")})
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"This is not a JSON Schema: at {error.json_path}, {error.message[:200]}") from None
    return schema


JsonSchema = Annotated[dict[str, Any], AfterValidator(_checked)]


class Conformer:
    def __init__(self, schema: dict[str, Any], owner: str) -> None:
        # An empty registry, or a `$ref` would be fetched from wherever it points.
        self._validator: Validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        self._owner = owner

    def require(self, data: Any, field: str = "data") -> None:
        try:
            error = best_match(self._validator.iter_errors(data))
        except (Unresolvable, RecursionError):
            raise Invalid(f"The schema of {self._owner} has a $ref that leads nowhere. Mend the schema.") from None
        if error:
            why = f"{error.message[:300]}, by the schema of {self._owner}."
            raise Invalid.of(Problem(field + error.json_path.removeprefix("$"), why))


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
