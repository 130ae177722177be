"""A compact copy of a DuckDB file, made while the file is being written to.

DuckDB uses free blocks again, but gives back only those at the file's end, and keeps the deleted rows of a group that
it cannot merge with another. So a snapshot is copied, and the writer's later statements are run again on the copy.
"""

import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import sqlalchemy as sa

Statement = tuple[str, Sequence[Any]]

_CONFIG: dict[str, Any] = {"threads": 1, "checkpoint_threshold": "64MB"}
_ROWS_AT_ONCE = 2048
_MOST_CHARACTERS_BEHIND = 200_000_000
_TABLES = "SELECT table_name, sql FROM duckdb_tables() WHERE database_name = current_database() ORDER BY 1"
_BLOCKS = "SELECT block_size, used_blocks, total_blocks FROM pragma_database_size()"
_ROWS_HELD = "SELECT table_name, estimated_size FROM duckdb_tables() WHERE estimated_size > 0"
_BLOCKS_HELD = (
    "SELECT count(DISTINCT block) FROM"
    " (SELECT unnest(list_append(additional_block_ids, block_id)) AS block FROM pragma_storage_info(?))"
)


class Abandoned(Exception):
    """The copy is of no use. The file is as it was."""


class Copy:
    def __init__(self, original: Path, config: dict[str, Any], stop: threading.Event) -> None:
        remove_leftovers(original)
        self.path, self._stop = _path_beside(original), stop
        # A database of its own, so that neither its memory nor its failing touches the store.
        self._target = duckdb.connect(self.path, config=config | _CONFIG)
        self._commits: deque[list[Statement]] = deque()
        self._heard = self._repeated = 0
        self._is_lost = False

    def fill(self, snapshot: sa.Connection) -> None:
        source: Any = snapshot.connection.driver_connection
        for name, definition in snapshot.exec_driver_sql(_TABLES).all():
            self._target.execute(definition)
            with source.sql(f'FROM "{name}"').to_arrow_reader(_ROWS_AT_ONCE) as batches:
                for batch in batches:
                    self._require_wanted()
                    self._target.from_arrow(batch).insert_into(f'"{name}"')

    def follow(self, commit: list[Statement] | None) -> None:
        """Hear of a commit since the snapshot. None is one that may or may not have happened."""
        self._is_lost |= commit is None or self._heard - self._repeated > _MOST_CHARACTERS_BEHIND
        if commit and not self._is_lost:
            self._heard += _characters(commit)
            self._commits.append(commit)

    def catch_up(self) -> None:
        while self._commits:
            self._require_wanted()
            self._target.begin()
            for _ in range(len(self._commits)):
                for statement in (commit := self._commits.popleft()):
                    self._target.execute(*statement)
                self._repeated += _characters(commit)
            self._target.commit()
        self._require_wanted()

    def checkpoint(self) -> None:
        self._target.execute("CHECKPOINT")

    def finish(self, original: sa.Connection) -> None:
        """Leave it whole in one file. Nobody may be writing to the original."""
        self.catch_up()
        counts = " UNION ALL ".join(
            f"SELECT '{name}', count(*) FROM \"{name}\"" for name, _ in original.exec_driver_sql(_TABLES).all()
        )
        if dict(self._target.execute(counts).fetchall()) != dict(original.exec_driver_sql(counts).all()):
            raise Abandoned("The copy's rows differ from the store's")
        self.checkpoint()
        self.close()

    def close(self) -> None:
        self._target.close()

    def _require_wanted(self) -> None:
        if self._stop.is_set():
            raise Abandoned("The server is stopping")
        if self._is_lost:
            raise Abandoned("The copy could not keep up with the store")


def weigh(connection: sa.Connection) -> tuple[int, int]:
    """Just after a checkpoint, about the bytes that a copy would take, and those that it would save."""
    block, live, total = connection.exec_driver_sql(_BLOCKS).one()
    for table, held in connection.exec_driver_sql(_ROWS_HELD).all():
        rows = connection.exec_driver_sql(f'SELECT count(*) FROM "{table}"').scalar_one()
        if held > 2 * rows:
            live -= connection.exec_driver_sql(_BLOCKS_HELD, (table,)).scalar_one() * (held - rows) // held
    return max(live, 0) * block, (total - live) * block


def remove_leftovers(original: Path) -> None:
    for suffix in ("", ".wal"):
        Path(f"{_path_beside(original)}{suffix}").unlink(missing_ok=True)


def _path_beside(original: Path) -> Path:
    return original.with_name(f"{original.name}.compact")


def _characters(commit: list[Statement]) -> int:
    return sum(len(each) for sql, values in commit for each in (sql, *values) if isinstance(each, str))
