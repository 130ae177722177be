"""A page of the notebook: its inputs and its cells."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictFloat, StrictInt, field_validator, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Prose

NOW = "now"
"""The input that every page has: the server's time."""


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", text):
        raise ValueError(f'"{text}" is not a name for SQL. Use lowercase letters, digits and _, as in "by_agent".')
    return text


Identifier = Annotated[str, Field(max_length=64), AfterValidator(_identifier)]
Line = Annotated[str, Field(max_length=200)]
Value = Annotated[str, Field(max_length=2000)] | StrictInt | StrictFloat | None
InputKind = Literal["text", "number", "date", "choice"]
Mark = Literal["bar", "line", "area", "scatter"]


class Input(Declared):
    name: Identifier
    """A cell reads it as `$name`."""
    kind: InputKind = "text"
    default: Value = None
    """Its value until another is given."""
    choices: list[Line] = Field([], max_length=200)
    """For the kind `choice`."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.name == NOW:
            raise ValueError(f"${NOW} is always the server's time. Choose another name.")
        if (self.kind == "choice") != bool(self.choices):
            raise ValueError("An input of the kind `choice` has choices, and no other kind does.")
        self.read(self.default)
        return self

    def read(self, given: Value) -> str | int | float | date | None:
        """The value to bind. One that is left empty is NULL."""
        if given is None or given == "":
            return None
        text = str(given)
        match self.kind:
            case "number" if re.fullmatch(r"\s*-?[0-9]{1,38}\s*", text):
                return int(text)
            case "number" if re.fullmatch(r"\s*-?[0-9]{0,38}\.?[0-9]+(e[-+]?[0-9]{1,2})?\s*", text):
                return float(text)
            case "number":
                raise ValueError(f'"{text}" is not a number. Write one such as 30 or 2.5.')
            case "date":
                with suppress(ValueError):
                    return date.fromisoformat(text)
                raise ValueError(f'"{text}" is not a date. Write one such as 2027-01-31.')
            case "choice" if text not in self.choices:
                raise ValueError(f'"{text}" is not one of the choices: {", ".join(self.choices)}.')
        return text


class SqlCell(Declared):
    kind: Literal["sql"]
    name: Identifier
    """Later cells read its result as a table of this name."""
    title: Line = ""
    sql: Prose
    """One SELECT, in DuckDB's dialect."""
    hidden: bool = False
    """It only feeds other cells, so the page shows its rows just while it is edited."""
    if_empty: Line = ""
    """What to say when it has no rows."""


class ChartCell(Declared):
    kind: Literal["chart"]
    title: Line = ""
    of: Line = ""
    """The SQL cell that it draws."""
    mark: Mark = "bar"
    """What is drawn."""
    x: Line = ""
    """The column that runs across."""
    y: Line = ""
    """The column that runs up."""
    by: Line = ""
    """A column with a series for each of its values."""


class TextCell(Declared):
    kind: Literal["text"]
    title: Line = ""
    text: Prose = ""
    """Shown as it is written, and never as Markdown or HTML."""


Cell = Annotated[SqlCell | ChartCell | TextCell, Field(discriminator="kind")]


class Contents(Declared):
    inputs: list[Input] = Field([], max_length=20)
    """Values that cells read as `$name`."""
    cells: list[Cell] = Field([], max_length=50)
    """In order: a cell may use those before it."""

    @field_validator("inputs", "cells")
    @classmethod
    def _named_once(cls, parts: list[Input | Cell]) -> list[Input | Cell]:
        names = Counter(each.name for each in parts if isinstance(each, Input | SqlCell))
        if twice := [name for name, count in names.items() if count > 1]:
            raise ValueError(f'Two are named "{twice[0]}". Rename one.')
        return parts

    @property
    def queries(self) -> list[SqlCell]:
        return [each for each in self.cells if isinstance(each, SqlCell)]
