"""What an import will change. It is worked out on a snapshot, so that the writer has only the changes to make."""

from itertools import chain
from typing import TYPE_CHECKING, Any

from wakeful.engine.commit import Commit
from wakeful.engine.imports import rows
from wakeful.engine.imports.options import Import
from wakeful.engine.imports.progress import Progress
from wakeful.engine.imports.rows import Row
from wakeful.engine.json_schemas import types_of_fields
from wakeful.engine.records import Collections, Editor, Rules, unchanged
from wakeful.engine.refusals import Invalid
from wakeful.store import records
from wakeful.store.records import Record

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

_RECORDS_THAT_NAME_FIELDS = 100


class Plan:
    def __init__(self, engine: "Engine", options: Import, progress: Progress) -> None:
        self._collection, self._replaces, self._progress = options.collection, options.mode == "replace", progress
        self._rules = engine.service(Collections).rules(self._collection)
        with engine.store.reading() as reader:
            newest = records.newest(reader, self._collection, _RECORDS_THAT_NAME_FIELDS)
        fields: rows.Fields = {name: () for record in newest for name in record.data}
        self.contents = rows.read(
            options.csv or options.file or "", options, {**fields, **types_of_fields(self._rules.schema)}, progress
        )
        self._set = {column.name for column in self.contents.columns}
        self._rows = {row.id: row for row in self.contents.rows}
        if self._replaces and not self._rows:
            raise Invalid("The file has no rows, so it would empty the collection. To do that, delete the collection.")
        self._at_stake = None if self._replaces else self._rows.keys()
        with engine.store.reading() as reader:
            self._seen = records.versions(reader, self._collection, self._at_stake)
            found = records.data_of(reader, self._collection, self._seen.keys() & self._rows)
        new = ((name, None) for name in self._rows if name not in self._seen)
        self._changes: dict[str, dict[str, Any]] = {}
        for name, old in progress.through("comparing", chain(new, found), len(self._rows)):
            if (data := self._change(self._rows[name], old, self._rules)) is not None:
                self._changes[name] = data

    @property
    def counts(self) -> dict[str, int]:
        created = len(self._changes.keys() - self._seen)
        deleted = len(self._seen.keys() - self._rows) if self._replaces else 0
        return _counts(len(self._rows), created, len(self._changes) - created, deleted)

    def carry_out(self, editor: Editor) -> dict[str, int]:
        """In the writer. Whatever has changed since the snapshot is worked out again."""
        rules = editor.rules
        stale, gone, found = self._look_again(editor.commit, rules)
        due = [row for name, row in self._rows.items() if name in self._changes or name in stale]
        editor.delete([each for each in found.values() if each.name in gone])
        created = updated = 0
        for row in self._progress.through("writing", due, len(due)):
            old = found.get(row.id)
            data = self._change(row, old.data if old else None, rules) if row.id in stale else self._changes[row.id]
            if data is not None:
                editor.write(row.id, data, old)
                created, updated = created + (old is None), updated + (old is not None)
        self._progress.begin("committing")
        return _counts(len(self._rows), created, updated, len(gone))

    def _look_again(self, commit: Commit, rules: Rules) -> tuple[set[str], set[str], dict[str, Record]]:
        """The rows whose plan no longer holds, the ids to delete, and every record that may be touched."""
        now = records.versions(commit, self._collection, self._at_stake)
        same_rules = rules.schema == self._rules.schema
        stale = {name for name in self._rows if not same_rules or now.get(name) != self._seen.get(name)}
        gone = now.keys() - self._rows if self._replaces else set()
        touched = gone | (now.keys() & stale.union(self._changes))
        return stale, gone, {each.name: each for each in records.named(commit, self._collection, touched)}

    def _change(self, row: Row, old: dict[str, Any] | None, rules: Rules) -> dict[str, Any] | None:
        """The record's new data, unless it has that already."""
        data = row.data
        if old and not self._replaces and old.keys() != data.keys():
            # An empty cell clears its field, even where the schema allows no null to stand for it.
            data = {name: value for name, value in (old | data).items() if name in data or name not in self._set}
        if old is not None and unchanged(old, data):
            return None
        rules.require(row.id, data, f"line {row.line}")
        return data


def _counts(imported: int, created: int, updated: int, deleted: int) -> dict[str, int]:
    unchanged = imported - created - updated
    return {"imported": imported, "created": created, "updated": updated, "unchanged": unchanged, "deleted": deleted}
