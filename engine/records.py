"""Changing records. Each change commits with its event, and a write that changes nothing makes none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from sys import intern
from typing import Any

from wakeful.engine import documents, journal
from wakeful.engine.commit import Commit
from wakeful.engine.json_schemas import Conformer
from wakeful.engine.refusals import Conflict, Invalid, Problem, no_such
from wakeful.engine.service import Offered, Service
from wakeful.store import records
from wakeful.store.partners import Mount
from wakeful.store.reader import Reader
from wakeful.store.records import Collection, Record, Versions
from wakeful.store.tasks import Task

LARGEST = 256_000
OWN_FIELDS = ("id", "_version", "_updated_at", "_updated_by")
CHANGES = {
    "created": "A record was added to {}.",
    "updated": "A record of {} was changed. The event also holds how it was before.",
    "deleted": "A record of {} was deleted. The data is how it was.",
}


def record_id(given: object) -> str:
    if type(given) not in (str, int) or not 0 < len(str(given)) <= 500 or not str(given).isprintable():
        raise ValueError("An id is one line of text or a whole number, of at most 500 characters.")
    return str(given)


def topics_of(collection: str) -> list[str]:
    return [f"record.{collection}.{change}" for change in CHANGES]


def offered_by(collection: str, schema: dict[str, Any] | None = None) -> Iterator[Offered]:
    for topic, description in zip(topics_of(collection), CHANGES.values(), strict=True):
        yield Offered(topic, description.format(collection), schema)


class Rules:
    """What a collection asks of its records."""

    def __init__(self, collection: str, schema: dict[str, Any] | None) -> None:
        self.schema, self._collection = schema or {}, collection
        self._conformer = Conformer(schema, collection) if schema else None
        # Only a schema that speaks of the id is shown it, or `additionalProperties: false` would refuse every record.
        self._sees_id = "id" in self.schema.get("properties", ()) or "id" in self.schema.get("required", ())

    def require(self, name: str, data: dict[str, Any], field: str = "data") -> None:
        if len(documents.dump(data)) > LARGEST:
            raise Invalid.of(
                Problem(field, f"A record is at most {LARGEST // 1000} KB of JSON. Split it, or keep less.")
            )
        if self._conformer:
            self._conformer.require({"id": name, **data} if self._sees_id else data, field)

    def require_of_all(self, reader: Reader, checked: Versions) -> Versions:
        """Hold the collection's records to the rules, but for those `checked` already. Gives what is now checked."""
        now = records.versions(reader, self._collection) if self.schema else {}
        for name, data in records.data_of(
            reader, self._collection, {each for each in now if now[each] != checked.get(each)}
        ):
            self.require(name, data, f'record "{name}"')
        return now


class Collections(Service):
    mirrors = (Collection, Mount)

    def load(self, commit: Commit) -> None:
        self.by_name = {each.name: each for each in commit.rows(Collection)}
        self.mounted = {each.name: each for each in commit.rows(Mount)}
        """Partners' collections. A name is in one of the two, never both."""

    @property
    def names(self) -> list[str]:
        return [*self.by_name.copy(), *self.mounted.copy()]

    def named(self, name: str) -> Collection | Mount:
        if collection := self.by_name.get(name) or self.mounted.get(name):
            return collection
        raise no_such("collection", name, self.names)

    def require_own(self, name: str) -> None:
        """Refuse unless its records are kept here."""
        self.refuse_mounted(name)
        self.named(name)

    def refuse_mounted(self, name: str) -> None:
        if name in self.mounted:
            raise Conflict(
                f'"{name}" is mounted from a partner, so it is read-only: only the partner can change or share it.'
                " Use a collection of your own."
            )

    def rules(self, name: str) -> Rules:
        collection = self.by_name.get(name)
        return Rules(name, collection.json_schema if collection else None)

    def ensure(self, commit: Commit, name: str) -> Collection:
        """A collection is made by the first write to it."""
        self.refuse_mounted(name)
        collection = commit.get(Collection, name) or commit.add(Collection(name=name, created_at=commit.now))
        commit.keep(self.by_name, name, collection)
        return collection

    def define(
        self, commit: Commit, name: str, description: str, schema: dict[str, Any] | None, checked: Versions
    ) -> None:
        if schema != (self.rules(name).schema or None):
            Rules(name, schema).require_of_all(commit, checked)
        collection = self.ensure(commit, name)
        collection.description, collection.json_schema = description, schema

    def delete(self, commit: Commit, name: str) -> None:
        self.require_own(name)
        commit.delete(commit.need(Collection, name))
        records.delete_all(commit, name)
        commit.keep(self.by_name, name, None)

    def topics(self) -> Iterator[Offered]:
        for each in self.by_name.copy().values():
            yield from offered_by(each.name, each.json_schema)


def whole(record: Record) -> dict[str, Any]:
    """A record as users see it: its fields, its id, and who last changed it."""
    return {
        "id": record.name,
        **record.data,
        "_version": record.version,
        "_updated_at": _iso(record.updated_at),
        "_updated_by": record.updated_by,
    }


@lru_cache(maxsize=64)  # Every record of an import has the same time.
def _iso(moment: datetime) -> str:
    return moment.isoformat()


def unchanged(old: dict[str, Any], new: dict[str, Any]) -> bool:
    # The first two tests settle nearly every row of an import, at a tenth of the cost of the third.
    return old == new and (documents.dump(old) == documents.dump(new) or documents.same(old, new))


@dataclass
class Editor:
    """One actor's changes to one collection, in one commit."""

    commit: Commit
    collection: str
    actor: str
    task: Task | None = None
    wakes: bool = True
    """False keeps the changes' events out of routing, as for a first import."""

    def find(self, name: str) -> Record | None:
        return records.find(self.commit, self.collection, name)

    def put(self, name: str, data: dict[str, Any], old: Record | None) -> Record:
        """Give a record this data. `old` is what `find` gives for it."""
        data = {field: value for field, value in data.items() if field not in OWN_FIELDS}
        if old and unchanged(old.data, self.commit.engine.masks.hide(data)):
            return old
        self.rules.require(name, data)
        return self.write(name, data, old)

    def write(self, name: str, data: dict[str, Any], old: Record | None) -> Record:
        """As `put`, for data that is known to differ and to meet the rules."""
        now = self.commit.now
        if old is None:
            key = records.key_of(self.collection, name)
            new = Record(
                key=key, collection=self.collection, name=name, data=data, updated_at=now, updated_by=self.actor
            )
            self._tell("created", self.commit.add(new))
            return new
        before = whole(old)
        old.data, old.version, old.updated_at, old.updated_by = data, old.version + 1, now, self.actor
        self._tell("updated", old, before)
        return old

    def delete(self, gone: Sequence[Record]) -> None:
        self.commit.delete(*gone)
        for record in gone:
            self._tell("deleted", record)

    @cached_property
    def rules(self) -> Rules:
        """The collection's rules. Asking for them makes it, if this is its first write."""
        collections = self.commit.engine.service(Collections)
        if self.collection not in collections.by_name:
            collections.ensure(self.commit, self.collection)
        return collections.rules(self.collection)

    def _tell(self, change: str, record: Record, before: dict[str, Any] | None = None) -> None:
        event = (journal.publish if self.wakes else journal.note)(
            self.commit,
            intern(f"record.{self.collection}.{change}"),
            journal.Body.of(whole(record)),
            source=intern(f"collection:{self.collection}"),
            actor=self.actor,
            title=record.name,
            body_before=journal.Body.of(before).compressed if before else None,
            **journal.caused_by(self.task),
        )
        if self.wakes:
            event.before = before  # Or each filter would unpack it again.
        else:
            del event.data  # Nothing will read it, and a large import would hold a copy of every row.
