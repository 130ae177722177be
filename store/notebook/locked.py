"""The DuckDB that runs cells: in memory, and with no way to a file, the network, an extension or a setting."""

import json
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from decimal import Decimal
from math import isfinite
from typing import Any

import duckdb
import zstandard

from wakeful.store.notebook.kinds import FIELDS, MOST_FIELDS, Kind, Outline
from wakeful.store.notebook.outlines import outline

_TYPES: dict[Kind, str] = {
    "text": "VARCHAR",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "time": "TIMESTAMP",
    "date": "DATE",
    "json": "JSON",
}
_KINDS: dict[str, Kind] = {
    **{sign + size + "int": "integer" for sign in ("", "u") for size in ("tiny", "small", "big", "huge")},
    **dict.fromkeys(("integer", "uinteger", "bignum"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    **dict.fromkeys(("list", "array", "struct", "map"), "json"),
    "boolean": "boolean",
    "timestamp with time zone": "time",
    "date": "date",
}
# JSON's own idea of a type would make a long integer a DOUBLE.
_TYPES_OF_FIELDS = f"""
    SELECT key, CASE
        WHEN bool_and(type IN ('OBJECT', 'ARRAY', 'NULL')) AND NOT bool_and(type = 'NULL') THEN 'JSON'
        WHEN bool_or(type IN ('OBJECT', 'ARRAY', 'VARCHAR')) OR bool_and(type = 'NULL') THEN 'VARCHAR'
        WHEN bool_and(type IN ('BOOLEAN', 'NULL')) THEN 'BOOLEAN'
        WHEN bool_or(type = 'BOOLEAN') THEN 'VARCHAR'
        WHEN bool_and(type = 'NULL' OR regexp_full_match(value, '-?[0-9]{{1,38}}')) THEN 'HUGEINT'
        WHEN bool_or(regexp_full_match(value, '-?[0-9]{{16,}}')) THEN 'VARCHAR'
        ELSE 'DOUBLE' END
    FROM (
        SELECT unnest(json_keys({FIELDS})) AS key, unnest(json_type({FIELDS}, '$.*')) AS type,
            unnest(json_extract_string({FIELDS}, '$.*')) AS value
        FROM _loading)
    WHERE key <> '' AND NOT contains(key, chr(0)) AND ($all OR list_contains($named::VARCHAR[], lower(key)))
    GROUP BY key ORDER BY count(*) DESC, key LIMIT {MOST_FIELDS}
"""


def connect(zone: str, megabytes: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": f"{megabytes}MB",
            "threads": 2,
        }
    )
    connection.execute("SET TimeZone = ?", [zone])
    connection.execute("SET enable_progress_bar = false")
    connection.execute("SET enable_external_access = false")
    connection.execute("SET lock_configuration = true")
    return connection


class Locked:
    """Each public method is something that the server can ask of the child."""

    def __init__(self, zone: str, megabytes: int) -> None:
        self._connection = connect(zone, megabytes)
        self._loading: Mapping[str, Kind] = {}

    def outline(self, sql: str) -> Outline:
        return outline(self._connection, sql)

    def begin_table(self, columns: Mapping[str, Kind]) -> None:
        self._loading = columns
        self._run(f"CREATE OR REPLACE TABLE _loading AS {self._rows_of_portion()} LIMIT 0", [""])

    def add_portion(self, portion: bytes) -> None:
        self._run(f"INSERT INTO _loading {self._rows_of_portion()}", [zstandard.decompress(portion).decode()])

    def end_table(self, name: str, fields: Collection[str] | None) -> None:
        """Name what was loaded. A collection gains a column for each of those `fields`, or for all."""
        table = f"memory.main.{_quoted(name)}"
        self._run(f"DROP TABLE IF EXISTS {table}")
        if FIELDS in self._loading:
            self._spread(fields)
        self._run(f"ALTER TABLE _loading RENAME TO {_quoted(name)}")

    def make(self, cell: str, sql: str, inputs: Mapping[str, object]) -> dict[str, Any]:
        """Run a cell, and keep its result under its name. As a temporary table, it hides any other of that name."""
        self._run(f"CREATE TEMP TABLE {_quoted(cell)} AS FROM ({_unterminated(sql)}\n)", inputs)
        ((total,),) = self._run(f"SELECT count(*) FROM temp.main.{_quoted(cell)}")
        return {"total": total, "columns": [{"name": name, "kind": kind} for name, kind in self._columns(cell)]}

    def rows(self, cell: str, start: int, most: int, characters: int) -> list[list[Any]]:
        """Rows of a result as JSON's values: up to `most`, and only as many as fit in so many characters."""
        columns = self._columns(cell)
        texts = (f"to_json({_quoted(name)})" if kind == "json" else _quoted(name) for name, kind in columns)
        listed = ", ".join(f"{each}::VARCHAR" for each in texts)
        found = self._run(f"SELECT {listed} FROM temp.main.{_quoted(cell)} LIMIT ? OFFSET ?", [most, start])
        readers, rows = [_READERS.get(kind, str) for _, kind in columns], []
        for row in found:
            if (characters := characters - sum(map(len, filter(None, row))) - len(row)) < 0:
                break
            rows.append([None if text is None else read(text) for read, text in zip(readers, row, strict=True)])
        return rows

    def _columns(self, cell: str) -> list[tuple[str, Kind]]:
        result = self._connection.sql(f"FROM temp.main.{_quoted(cell)}")
        kinds: list[Kind] = ["json" if str(each) == "JSON" else _KINDS.get(each.id, "text") for each in result.types]
        return list(zip(result.columns, kinds, strict=True))

    def _rows_of_portion(self) -> str:
        shape = json.dumps({name: _TYPES[kind] for name, kind in self._loading.items()})
        listed = ", ".join(
            f'make_timestamptz(epoch_us(r."{name}")) AS "{name}"' if kind == "time" else f'r."{name}"'
            for name, kind in self._loading.items()
        )
        lines = "SELECT unnest(string_split(?, chr(10))) AS line"
        return f"SELECT {listed} FROM (SELECT from_json(line, '{shape}') AS r FROM ({lines}) WHERE line <> '')"

    def _spread(self, fields: Collection[str] | None) -> None:
        taken, listed, pointers = set(self._loading), [], []
        for key, type_ in self._run(_TYPES_OF_FIELDS, {"all": fields is None, "named": list(fields or ())}):
            if key.lower() not in taken:  # SQL's names know no case, and a record's do.
                taken.add(key.lower())
                extract = "json_extract" if type_ == "JSON" else "json_extract_string"
                listed.append(f"{extract}({FIELDS}, ?)::{type_} AS {_quoted(key)}")
                pointers.append("/" + key.replace("~", "~0").replace("/", "~1"))
        columns = ", ".join(["id", *listed, "* EXCLUDE (id)"])
        self._run(f"CREATE OR REPLACE TABLE _loading AS SELECT {columns} FROM _loading", pointers)

    def _run(self, sql: str, parameters: object = None) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _unterminated(sql: str) -> str:
    encoded = sql.encode()
    ends = [at for at, _ in duckdb.tokenize(sql) if encoded[at : at + 1] == b";"]
    return encoded[: min(ends, default=None)].decode()


def _number(text: str) -> float | str:
    """Text, where a float would lose digits or JSON has no such number."""
    number = float(text)
    return number if isfinite(number) and (len(text) < 16 or Decimal(repr(number)) == Decimal(text)) else text


def _time(text: str) -> str:
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:  # DuckDB has infinity, and years that Python has not.
        return text


_READERS: dict[Kind, Callable[[str], object]] = {
    "integer": int,
    "number": _number,
    "boolean": "true".__eq__,
    "time": _time,
}
