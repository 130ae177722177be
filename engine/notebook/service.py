"""What runs of pages share: their turns, and extracts that are still true."""

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from pydantic_core import from_json

from wakeful.engine import documents
from wakeful.engine.commit import Commit
from wakeful.engine.notebook import limits
from wakeful.engine.notebook.offers import Offer
from wakeful.engine.refusals import Unavailable
from wakeful.engine.service import Service
from wakeful.store.notebook import extracts
from wakeful.store.notebook.extracts import Extract
from wakeful.store.notebook.tables import Column
from wakeful.store.sight import Sight

_KEPT_FOR = timedelta(minutes=2)
_MOST_KEPT = 8


class _Kept(NamedTuple):
    rows: tuple[str, frozenset[str], Sight | None]
    stamp: int
    until: datetime
    extract: Extract


class Notebook(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._kept: list[_Kept] = []
        """Replaced whole, never changed, so threads need no lock: at worst an extract is made again."""
        self._running = threading.Semaphore(limits.RUNS_AT_ONCE)
        self._admitted = threading.Semaphore(limits.RUNS_AT_ONCE + limits.RUNS_WAITING)

    def tick(self, commit: Commit) -> None:
        self._kept = [each for each in self._kept if commit.now < each.until]

    async def run(self) -> None:
        try:
            await asyncio.Future()
        finally:
            self._kept = []

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._admitted.acquire(blocking=False):
            raise Unavailable(f"The notebook is busy: it runs {limits.RUNS_AT_ONCE} pages at once. Try again shortly.")
        try:
            with self._running:
                yield
        finally:
            self._admitted.release()

    def stamp(self) -> int:
        with self.engine.store.reading() as reader:
            return extracts.stamp(reader)

    def extract(self, offer: Offer, columns: Sequence[Column], stamp: int, check_time: Callable[[], object]) -> Extract:
        """At least these columns, from no earlier than the stamp."""
        table, sight = offer
        rows = table.name, table.topics, sight
        self._kept = [each for each in self._kept if each.stamp >= stamp]
        for kept in self._kept:
            if kept.rows == rows and set(columns) <= set(kept.extract.columns):
                return kept.extract
        extract = Extract(self.engine.home.path, columns)
        for lines in extracts.lines_of(partial(self.engine.store.reading, sight), table, columns):
            extract.add(self._masked(lines))
            check_time()
        kept = _Kept(rows, stamp, self.engine.clock() + _KEPT_FOR, extract)
        self._kept = [kept, *self._kept][:_MOST_KEPT]
        return extract

    def _masked(self, lines: str) -> str:
        """Before any cell sees them: masking a result would miss a secret that SQL had reversed."""
        masks = self.engine.masks
        if not masks.found_in(lines):
            return lines
        return "\n".join(
            documents.dump(masks.hide(from_json(line))).decode() if masks.found_in(line) else line
            for line in lines.split("\n")
        )
