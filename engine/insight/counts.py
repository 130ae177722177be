"""Open items: the counts of declared queries, in one scan for each collection, kept until it changes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from wakeful.engine.declarations import standing
from wakeful.engine.insight.abroad import Abroad
from wakeful.engine.insight.cells import COUNTING, OpenItems
from wakeful.engine.insight.figures import Figures
from wakeful.engine.ops.registry import named
from wakeful.engine.records import Collections
from wakeful.engine.refusals import Refusal, TooLarge
from wakeful.engine.sources.partners.partner import Partner
from wakeful.store import records
from wakeful.store.counting import Counted, Test
from wakeful.store.effects import Signoff
from wakeful.store.errors import BadQuery
from wakeful.store.paging import Asked
from wakeful.store.tasks import Task

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

STILL_OPEN = {"record": None, "task": "finished_at is null", "signoff": "status = 'open'"}

_PARTNERS_PAGE = 1000
_PARTNERS_PAGES = 10


class Query(NamedTuple):
    source: str
    of: str
    """The collection, or the agent whose tasks or sign-offs they are."""
    q: str | None

    @classmethod
    def declared(cls, agent: str, items: standing.OpenItems) -> "Query":
        return cls(items.source, items.collection or agent, items.q or STILL_OPEN[items.source])


class Counts:
    def __init__(self, engine: "Engine", known: Figures) -> None:
        self._engine, self._figures = engine, known
        self._abroad: Abroad[int] = Abroad(engine)
        self._kept: dict[Query, tuple[object, OpenItems]] = {}
        self._tests: dict[tuple[str, str | None], Test] = {}

    def read(self, queries: set[Query]) -> dict[Query, OpenItems]:
        collections, cells = self._engine.service(Collections), {}
        if self._kept.keys() - queries:
            self._kept, self._tests = {each: self._kept[each] for each in queries & self._kept.keys()}, {}
        self._abroad.keep_only(queries)
        scans: defaultdict[tuple[str, str | None], list[Query]] = defaultdict(list)
        for query in queries:
            collection = query.of if query.source == "record" else None
            if collection and collection in collections.mounted:
                cells[query] = self._from_partner(query)
            elif collection and collection not in collections.by_name:
                cells[query] = OpenItems(state="failed", why=f'There is no collection "{collection}".')
            elif (kept := self._kept.get(query)) and kept[0] == self._version(query):
                cells[query] = kept[1]
            else:
                scans[query.source, collection].append(query)
        for stale in scans.values():
            for query, cell in self._count(stale):
                cells[query], self._kept[query] = cell, (self._version(query), cell)
        return cells

    def _version(self, query: Query) -> object:
        known = self._figures
        return known.version_of_collection(query.of) if query.source == "record" else known.version_of_agent(query.of)

    def _count(self, queries: list[Query]) -> Iterator[tuple[Query, OpenItems]]:
        sound = {}
        for query in queries:
            try:
                sound[query] = self._test(query)
            except BadQuery as error:
                yield query, OpenItems(state="failed", why=str(error))
        if sound:
            yield from self._scan(sound)

    def _scan(self, queries: Mapping[Query, Test]) -> Iterator[tuple[Query, OpenItems]]:
        first, tests = next(iter(queries)), {query.q: test for query, test in queries.items()}
        try:
            # A statement that fails ends its transaction, so it has one of its own.
            with self._engine.store.reading() as reader:
                found = counted(first.source).scan(reader, {each.of for each in queries}, list(tests.values()))
        except BadQuery as error:
            if len(tests) == 1:
                yield from ((query, OpenItems(state="failed", why=str(error))) for query in queries)
                return
            for q in tests:
                yield from self._scan({query: each for query, each in queries.items() if query.q == q})
            return
        place = {q: at for at, q in enumerate(tests)}
        yield from ((query, OpenItems(state="ok", count=found[query.of][place[query.q]])) for query in queries)

    def _test(self, query: Query) -> Test:
        if (key := (query.source, query.q)) not in self._tests:
            self._tests[key] = counted(query.source).test(self._engine.store.database, query.q)
        return self._tests[key]

    def _from_partner(self, query: Query) -> OpenItems:
        version = self._figures.version_of_collection(query.of)
        try:
            count = self._abroad.answer(query, query.of, version, partial(_count_pages, query.q))
        except Refusal as refusal:
            return OpenItems(state="failed", why=refusal.message)
        return COUNTING if count is None else OpenItems(state="ok", count=count)


@cache
def counted(source: str) -> Counted:
    """The fields are those of the source's list, but for `agent`: any other's would count as a silent zero."""
    if source == "record":
        return records.COUNTED
    table = (Task if source == "task" else Signoff).table
    view = named(f"{source}/list").output.__pydantic_generic_metadata__["args"][0]
    return Counted(
        table.c.agent, {name: table.c[name] for name in view.model_fields if name in table.c and name != "agent"}
    )


async def _count_pages(q: str | None, partner: Partner) -> int:
    count, cursor = 0, None
    for _ in range(_PARTNERS_PAGES):
        items, cursor = await partner.page(Asked(q, _PARTNERS_PAGE, cursor))
        count += len(items)
        if not cursor:
            return count
    raise TooLarge(f"More than {count:,} of the partner's records match, which is too many to count. Narrow `q`.")
