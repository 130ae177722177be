"""What an import is given: a file, and what to make of it where it is ambiguous."""

from base64 import b64decode
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name

Encoding = Literal["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "latin-1", "mac-roman", "cp932", "gb18030", "cp949"]
Separator = Literal["\t", ";", ",", "|"]


def _from_base64(given: object) -> bytes:
    try:
        if isinstance(given, str):
            return b64decode("".join(given.split()), validate=True)
    except ValueError:
        pass
    raise ValueError("This is not base64. Encode the file's bytes, or give its text as `csv`.")


Base64 = Annotated[
    bytes, BeforeValidator(_from_base64), WithJsonSchema({"type": "string", "contentEncoding": "base64"})
]


class Layout(Declared):
    """How to read a file, where that cannot be told from the file."""

    id_column: str | None = None
    """Default: the column `id`; with none, a row's id is made from its values."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for numbers such as 1.234."""
    dates: Literal["day_first", "month_first"] | None = None
    """The order of dates such as 01/02/2024."""
    text_columns: list[str] = []
    """Columns to keep as text, whatever they look like."""
    encoding: Encoding = "utf-8"
    separator: Separator | None = None
    sheet: str | None = None
    """Needed if several sheets hold data."""
    header_line: int | None = Field(None, ge=1)
    """The line that names the columns."""
    last_line: int | None = Field(None, ge=1)
    """The last line to import."""


class Import(Layout):
    collection: Name
    # Excluded, so that the audit trail does not keep a copy of the file.
    csv: str | None = Field(None, exclude=True, repr=False)
    """The text of a CSV file."""
    file: Base64 | None = Field(None, exclude=True, repr=False)
    """A CSV, Excel (.xlsx) or JSON Lines file, in base64."""
    mode: Literal["upsert", "replace"] = "upsert"
    """`upsert` sets the file's fields and keeps the rest. `replace` leaves only what the file holds."""
    wake: bool = True
    """Whether the changes wake agents."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.csv is None) == (self.file is None):
            raise ValueError("Give either `csv` (text) or `file` (base64).")
        return self
