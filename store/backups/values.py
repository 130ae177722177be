"""Values as a backup holds them: alike for both databases, and whole where DuckDB keeps them in a file."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.changes import COLUMN_TYPES
from wakeful.store.overflow import Compressed, LargeJson
from wakeful.store.rows import Json

Convert = Callable[[Any], Any]
"""It is never given a NULL."""

_JSON, _LARGE_JSON, _COMPRESSED = Json(), LargeJson(), Compressed()


def column_of(name: str, kind: str) -> sa.Column[Any]:
    return sa.Column(name, COLUMN_TYPES[kind])


def to_backup(kind: str, dialect: sa.Dialect) -> Convert | None:
    """From what the driver gives."""
    match kind:
        case "LargeJson":
            return lambda text: _JSON.process_bind_param(_LARGE_JSON.process_result_value(text, dialect), dialect)
        case "Compressed":
            return lambda frame: _COMPRESSED.process_result_value(frame, dialect)
    return None


def from_backup(kind: str, dialect: sa.Dialect) -> Convert | None:
    """To what the driver takes."""
    match kind:
        case "LargeJson":
            return lambda text: _LARGE_JSON.process_bind_param(_JSON.process_result_value(text, dialect), dialect)
        case "Compressed":
            return lambda digits: _COMPRESSED.process_bind_param(bytes.fromhex(digits), dialect)
        case "LargeBinary":
            return bytes.fromhex
        case "Instant":
            return datetime.fromisoformat
    return None
