"""One run of a page's SQL cells, for one caller."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from wakeful.engine.declarations.notebook import NOW, Contents, Value
from wakeful.engine.notebook import limits
from wakeful.engine.notebook.offers import Offer, Offers
from wakeful.engine.notebook.service import Notebook
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Invalid, Problem, did_you_mean
from wakeful.store.notebook.child import Broken, Child, OutOfMemory, OutOfTime
from wakeful.store.notebook.extracts import TooMuch
from wakeful.store.notebook.kinds import BadCell, Outline

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


@contextmanager
def running(
    engine: "Engine", caller: Caller, page: Contents, values: Mapping[str, Value], zone: str
) -> Iterator["Run"]:
    bound = {NOW: engine.clock(), **_bound(page, values)}
    with engine.service(Notebook).turn(), closing(Run(engine, caller, page, bound, zone)) as run:
        yield run


class Run:
    """A cell that passes a limit takes the child with it. Another is started, and given what later cells need."""

    def __init__(
        self, engine: "Engine", caller: Caller, page: Contents, bound: Mapping[str, object], zone: str
    ) -> None:
        self._notebook, self._offers = engine.service(Notebook), Offers(engine, caller)
        self._sql = {each.name: each.sql for each in page.queries}
        self._bound, self._zone = bound, zone
        self._ends = time.monotonic() + limits.PAGE_SECONDS
        self.stamp = self._notebook.stamp()
        self._outlines: dict[str, Outline] = {}
        self._errors: dict[str, str] = {}
        self._child: Child | None = None
        self._loaded: dict[str, Sequence[Outline]] = {}
        """For each table in the child, the queries that it has the columns for."""
        self._made: dict[str, dict[str, Any]] = {}

    def plan(self, cells: Collection[str]) -> None:
        """Learn what these cells name, and those that they use, so that each table is copied once."""
        for cell in cells:
            if cell not in self._outlines and cell not in self._errors:
                with suppress(BadCell), self._blaming(cell):
                    self._outlines[cell] = Outline(*self._ask("outline", self._sql[cell]))
                    self.plan(self._cells_used_by(cell))

    def make(self, cell: str) -> dict[str, Any]:
        """The `columns` and the `total` of rows of a cell's result."""
        used = {name for each in self._outlines for name in self._cells_used_by(each)}
        # In the page's order, since a cell hides any table of its name from those that run after it.
        wanted = [*(each for each in self._earlier_than(cell) if each in used), cell]
        while due := next((each for each in wanted if each not in self._made and each not in self._errors), None):
            with suppress(BadCell), self._blaming(due):
                inputs = self._inputs_of(due)
                self._prepare(due)
                self._made[due] = self._ask("make", due, self._sql[due], inputs)
        if cell in self._errors:
            raise BadCell(self._errors[cell])
        return self._made[cell]

    def rows(self, cell: str, start: int, most: int, characters: int) -> list[list[Any]]:
        with self._blaming(cell):
            rows: list[list[Any]] = self._ask("rows", cell, start, most, characters)
            return rows

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child, self._loaded, self._made = None, {}, {}

    def _earlier_than(self, cell: str) -> list[str]:
        names = list(self._sql)
        return names[: names.index(cell)]

    def _cells_used_by(self, cell: str) -> list[str]:
        return [each for each in self._earlier_than(cell) if each in self._outlines[cell].tables]

    def _inputs_of(self, cell: str) -> dict[str, object]:
        for name in (names := self._outlines[cell].inputs):
            if name.lower() not in self._bound:
                raise BadCell(f"The page has no input ${name}.{did_you_mean(name, self._bound) or ' Add one.'}")
        return {name: self._bound[name.lower()] for name in names}

    def _prepare(self, cell: str) -> None:
        outline, used = self._outlines[cell], self._cells_used_by(cell)
        tables = [name for name in outline.tables if name not in used]
        for name in tables:
            if name not in self._offers.by_name and name not in outline.own:
                raise BadCell(self._offers.why_not(name, self._earlier_than(cell)))
        for name in used:
            if name in self._errors:
                raise BadCell(f'It uses the cell "{name}", which failed.')
        for name in tables:
            if name in self._offers.by_name and outline not in self._loaded.get(name, ()):
                try:
                    self._load(name, [each for each in self._outlines.values() if name in each.tables])
                except TooMuch:  # That may be another cell's doing.
                    self._load(name, [outline])

    def _load(self, name: str, readers: Sequence[Outline]) -> None:
        table, sight = self._offers.by_name[name]
        offer = Offer(table.on_topics({start for each in readers for start in each.topics}), sight)
        named = {column for each in readers for column in each.columns}
        whole = any(name in each.whole for each in readers)
        columns = table.columns if whole else table.narrowed_to(named)
        try:
            extract = self._notebook.extract(offer, columns, self.stamp, self._seconds_left)
        except OSError as error:
            raise BadCell(f'"{name}" could not be copied into the home: {error.strerror}.') from None
        self._ask("begin_table", {each.name: each.kind for each in columns})
        for portion in extract.portions():
            self._ask("add_portion", portion)
        self._ask("end_table", name, None if whole else named)
        self._loaded[name] = readers

    def _ask(self, method: str, *arguments: object) -> Any:
        seconds = min(limits.CELL_SECONDS, self._seconds_left())
        self._child = self._child or Child(self._zone, limits.MEGABYTES)
        try:
            return self._child.ask(seconds, method, *arguments)
        except OutOfTime:
            self.close()
            self._seconds_left()
            raise BadCell(
                f"It passed the time limit of {limits.CELL_SECONDS} seconds for a cell. Check its joins, or read less."
            ) from None
        except Broken as error:
            self.close()
            raise BadCell(f"The process that runs cells failed, with exit status {error}. Try again.") from None
        except OutOfMemory:
            self.close()
            raise BadCell(
                f"It passed the memory limit of {limits.MEGABYTES:,} MB. Check its joins, or keep less."
            ) from None

    def _seconds_left(self) -> float:
        if (left := self._ends - time.monotonic()) <= 0:
            raise BadCell(f"The page passed its time limit of {limits.PAGE_SECONDS} seconds. Split it, or read less.")
        return left

    @contextmanager
    def _blaming(self, cell: str) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            self._errors[cell] = str(error)
            raise


def _bound(page: Contents, values: Mapping[str, Value]) -> dict[str, object]:
    inputs = {each.name: each for each in page.inputs}
    problems = [
        Problem(f"values.{name}", f"The page has no such input.{did_you_mean(name, inputs)}")
        for name in values
        if name not in inputs
    ]
    bound: dict[str, object] = {}
    for name, each in inputs.items():
        try:
            bound[name] = each.read(values.get(name, each.default))
        except ValueError as error:
            problems.append(Problem(f"values.{name}", str(error)))
    if problems:
        raise Invalid.of(*problems)
    return bound
