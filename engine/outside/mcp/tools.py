"""A server's tools, and the ways that a call to one can end."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from wakeful.engine.json_schemas import Conformer, JsonSchema


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    claims_read_only: bool
    """Only the server's word, so nothing is decided by it."""

    def check(self, args: dict[str, Any]) -> None:
        try:
            TypeAdapter(JsonSchema).validate_python(self.schema)
        except ValidationError:
            return  # With a schema that cannot be read, the server is the only judge.
        Conformer(self.schema, f"the tool {self.name}").require(args, "args")


@dataclass
class Answered:
    text: str
    data: Any
    attachments: list[dict[str, Any]]


@dataclass
class Declined:
    """The tool or its server said that the call failed."""

    words: str


@dataclass
class Unkept:
    """The tool answered, with something that cannot be stored."""

    why: str
