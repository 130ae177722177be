"""Last activity, as the fields of an agent's ledger give it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from wakeful.engine.declarations.standing import Ledger
from wakeful.engine.insight import silence
from wakeful.engine.insight.abroad import Abroad
from wakeful.engine.insight.cells import READING, LastActivity
from wakeful.engine.insight.figures import Figures
from wakeful.engine.records import Collections, topics_of, whole
from wakeful.engine.refusals import NotFound, Refusal
from wakeful.engine.routing.paths import MISSING, follow
from wakeful.engine.sources.partners.partner import Partner
from wakeful.store import figures, records
from wakeful.store.reader import Reader

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

# The years 1973 to 5138. Anything less is a count, and anything more is in milliseconds.
_EPOCH_SECONDS = range(10**8, 10**11)


class Entry(NamedTuple):
    cell: LastActivity
    field: str | None = None


def entry_in(ledger: Ledger, record: Mapping[str, Any]) -> Entry:
    """The latest of the fields. One that cannot be read might be the latest, so it spoils the rest."""
    times = {}
    for field in ledger.fields:
        value = record.get(field, follow(record, field.split(".")))
        if value is MISSING or value is None or value == "":
            continue
        if (moment := _moment(value)) is None:
            why = f'{field} of "{ledger.id}" is not a time. Write ISO 8601, or epoch seconds or milliseconds.'
            return Entry(LastActivity(state="failed", why=why))
        times[field] = moment
    if not times:
        lacks = f'"{ledger.id}" has no {" or ".join(ledger.fields)}' if record else f'There is no record "{ledger.id}"'
        return Entry(LastActivity(state="no_activity", why=f"{lacks} in {ledger.collection} yet."))
    latest = max(times, key=times.__getitem__)
    return Entry(LastActivity(state="ok", at=times[latest]), latest)


def _moment(value: object) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if isinstance(value, int | float):
            for seconds in (value, value / 1000):
                if int(seconds) in _EPOCH_SECONDS:
                    return datetime.fromtimestamp(seconds, UTC)
    return None


class _Kept(NamedTuple):
    ledger: Ledger
    version: int
    entry: Entry


class Ledgers:
    """Each agent's entry, read again only when its collection has changed."""

    def __init__(self, engine: "Engine", known: Figures) -> None:
        self._engine, self._figures = engine, known
        self._abroad: Abroad[dict[str, Any]] = Abroad(engine)
        self._kept: dict[str, _Kept] = {}
        self._writes: dict[tuple[str, str], Counter[int]] = {}

    def read(self, reader: Reader, ledgers: Mapping[str, Ledger], now: datetime) -> dict[str, Entry]:
        """By agent."""
        collections, entries = self._engine.service(Collections), {}
        self._kept = {name: kept for name, kept in self._kept.items() if kept.ledger is ledgers.get(name)}
        self._abroad.keep_only({(each.collection, each.id) for each in ledgers.values()})
        stale: defaultdict[str, dict[str, Ledger]] = defaultdict(dict)
        for name, ledger in ledgers.items():
            version = self._figures.version_of_collection(ledger.collection)
            if ledger.collection in collections.mounted:
                entries[name] = self._from_partner(ledger, version)
            elif (kept := self._kept.get(name)) and kept.version == version:
                entries[name] = kept.entry
            else:
                stale[ledger.collection][name] = ledger
        for collection, its_ledgers in stale.items():
            version = self._figures.version_of_collection(collection)
            for name, entry in self._from_store(reader, collection, its_ledgers, now).items():
                entries[name], self._kept[name] = entry, _Kept(its_ledgers[name], version, entry)
        return entries

    def is_silent(self, ledger: Ledger, now: datetime) -> bool:
        return bool(silence.unusual(self._writes.get((ledger.collection, ledger.id), {}), now))

    def _from_store(
        self, reader: Reader, collection: str, ledgers: Mapping[str, Ledger], now: datetime
    ) -> dict[str, Entry]:
        try:
            self._engine.service(Collections).named(collection)
        except NotFound:
            return dict.fromkeys(ledgers, _failed(f'There is no collection "{collection}".'))
        found = {each.name: each for each in records.named(reader, collection, {each.id for each in ledgers.values()})}
        if unknown := [name for name in found if (collection, name) not in self._writes]:
            past = figures.writes(reader, now - silence.REMEMBERED, topics_of(collection), unknown)
            self._writes |= {(collection, name): Counter() for name in unknown}
            for name, hour, count in past:
                self._writes[collection, name][silence.hour_of(hour)] = count
        for name, record in found.items():
            self._writes[collection, name].setdefault(silence.hour_of(record.updated_at), 1)
        return {
            name: entry_in(ledger, whole(found[ledger.id]) if ledger.id in found else {})
            for name, ledger in ledgers.items()
        }

    def _from_partner(self, ledger: Ledger, version: int) -> Entry:
        key = ledger.collection, ledger.id
        try:
            record = self._abroad.answer(key, ledger.collection, version, partial(_fetch, ledger.id))
        except Refusal as refusal:
            return _failed(refusal.message)
        return Entry(READING) if record is None else entry_in(ledger, record)


async def _fetch(name: str, partner: Partner) -> dict[str, Any]:
    with suppress(NotFound):
        return await partner.record(name)
    return {}


def _failed(why: str) -> Entry:
    return Entry(LastActivity(state="failed", why=why))
