"""DuckDB: one file in the home, with nothing to install."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from wakeful.store import overflow
from wakeful.store.databases.base import Batch, Database, JsonKind
from wakeful.store.lease import Lease

_CONFIG = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "1GB",
    "checkpoint_threshold": "64MB",
}
_JSON_TYPES = {"string": ["VARCHAR"], "number": ["BIGINT", "UBIGINT", "DOUBLE"], "boolean": ["BOOLEAN"]}
_EXACT_IN_A_DOUBLE = 2**53


class DuckDB(Database):
    stages_commits = True

    def __init__(self, path: Path) -> None:
        self.engine = sa.create_engine(
            sa.URL.create("duckdb", database=str(path)),
            connect_args={"config": dict(_CONFIG)},
            poolclass=sa.QueuePool,
            max_overflow=-1,
            pool_reset_on_return=None,  # Closing a connection has already ended its transaction.
            hide_parameters=True,
        )
        self.lease = Lease()
        overflow.attach(self.engine.dialect, path.with_name(f"{path.name}.large"))

    def select_batch(self, batch: Batch) -> tuple[str, tuple[Any, ...]]:
        # One JSON parameter: binding costs 7 µs a value, and DuckDB parses this without the GIL.
        document = to_json({column.name: values for column, values in batch.items()}, bytes_mode="hex")
        return _unpack(tuple(batch), self.engine.dialect), (document.decode(),)

    def json_text(self, document: sa.ColumnElement[Any], path: Sequence[str]) -> sa.ColumnElement[str]:
        return sa.func.json_extract_string(document, _pointer(path), type_=sa.String)

    def json_is(self, document: sa.ColumnElement[Any], path: Sequence[str], kind: JsonKind) -> sa.ColumnElement[bool]:
        return sa.func.json_type(document, _pointer(path)).in_(_JSON_TYPES[kind])

    def number(self, text: sa.ColumnElement[str], like: Decimal) -> sa.ColumnElement[Any]:
        return sa.try_cast(text, sa.Double() if abs(like) < _EXACT_IN_A_DOUBLE else sa.Numeric(38, 0))


@cache
def _unpack(columns: tuple[sa.Column[Any], ...], dialect: sa.Dialect) -> str:
    types, values = {}, []
    for column in columns:
        binary = isinstance(column.type, sa.LargeBinary | overflow.Compressed)
        types[column.name] = ["VARCHAR" if binary else column.type.compile(dialect)]
        value = f'unnest(batch."{column.name}")'
        values.append(f'{f"unhex({value})" if binary else value} AS "{column.name}"')
    return f"SELECT {', '.join(values)} FROM (SELECT from_json_strict(?, '{to_json(types).decode()}') AS batch)"


def _pointer(path: Sequence[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path) or "$"
