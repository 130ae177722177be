"""Ops on the notebook."""

from datetime import datetime
from typing import Any, Self

from pydantic import Field, model_validator

from wakeful.engine import documents
from wakeful.engine.declarations.notebook import Contents, Identifier, Line, Value
from wakeful.engine.declarations.values import Name, Prose, Zone
from wakeful.engine.notebook import limits, spreadsheets
from wakeful.engine.notebook.offers import Offers
from wakeful.engine.notebook.runs import Run, running
from wakeful.engine.notebook.shipped import shipped
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Nothing, Page, View, page_of_views
from wakeful.engine.refusals import Conflict, Invalid, Stale, no_such
from wakeful.store import records
from wakeful.store.notebook import extracts
from wakeful.store.notebook.kinds import MOST_FIELDS, BadCell, Kind
from wakeful.store.notebook.tables import Table
from wakeful.store.notebooks import NotebookPage
from wakeful.store.reader import Reader
from wakeful.store.rows import digest

_RECORDS_SAMPLED = 20


class NewPage(Contents):
    name: Name
    title: Line = ""
    about: Prose = ""
    seen: str | None = Field(None, max_length=100)
    """From `notebook/get`. Needed to change a page that is there already."""


class Running(Contents):
    name: Name | None = None
    """A saved page to run, in place of `cells` and `inputs`."""
    values: dict[Identifier, Value] = Field({}, max_length=20)
    """For the inputs, by name. One that is left out has its default."""
    tz: Zone = "UTC"
    """The zone that times are given in, and that days begin in."""

    @model_validator(mode="after")
    def _one_page(self) -> Self:
        if self.name and (self.cells or self.inputs):
            raise ValueError("Give the name of a saved page, or cells and inputs, but not both.")
        return self


class Exporting(Running):
    cell: Identifier
    """The name of a SQL cell."""


class PageSummary(View):
    name: str
    title: str = ""
    about: str = ""
    shipped: bool
    """Wakeful comes with a page of this name. Deleting a saved one brings that back."""
    updated_at: datetime | None = None
    """Null if it is as shipped."""
    updated_by: str | None = None


class PageView(PageSummary):
    inputs: list[dict[str, Any]] = []
    cells: list[dict[str, Any]] = []
    seen: str
    """Pass it to `notebook/put`, to say that this is what was edited."""


class ResultColumn(View):
    name: str
    kind: Kind


class CellResult(View):
    name: str
    error: str | None = None
    columns: list[ResultColumn] = []
    rows: list[list[Any]] = []
    """A time is ISO 8601 with its offset. JSON is text, and so is a number that a double cannot hold."""
    total: int = 0
    cut: bool = False
    """There are more rows than these. `notebook/export` gives all."""


class Stamp(View):
    stamp: str
    """It differs once the data has changed."""


class Results(Stamp):
    cells: list[CellResult]
    """One for each SQL cell."""


class Exported(View):
    csv: str


class TableColumn(View):
    name: str
    kind: Kind | None = None
    """Null for a field of a collection, whose values decide."""
    about: str = ""


class TableView(View):
    name: str
    about: str
    columns: list[TableColumn]


class Tables(View):
    tables: list[TableView]


@op("notebook/put", scope="name")
def put(call: Writing, args: NewPage) -> PageView:
    """Save a page. It is refused if somebody has changed that page since it was `seen`."""
    document = {key: value for key, value in args.document().items() if key not in ("name", "seen")}
    saved = call.commit.get(NotebookPage, args.name)
    there = _view(args.name, saved)
    if there and there.seen not in (args.seen, _seen(document)):
        if args.seen is None:
            raise Conflict(f'There is already a page "{args.name}". Choose another name, or pass its `seen`.')
        who = there.updated_by or "Somebody"
        raise Stale(f'{who} changed the page "{args.name}" meanwhile. Save yours as a new page, or start again.')
    saved = saved or call.commit.add(NotebookPage(name=args.name))
    saved.document, saved.updated_at, saved.updated_by = document, call.commit.now, call.caller.actor
    return _page(call.commit, args.name)


@op("notebook/get", scope="name")
def get(call: Reading, args: ByName) -> PageView:
    """One page, with its inputs and cells."""
    return _page(call.reader, args.name)


@op("notebook/list")
def list_pages(call: Reading, listing: Listing) -> Page[PageSummary]:
    """The saved pages and the shipped ones, by name."""
    saved = {each.name: each for each in call.reader.rows(NotebookPage)}
    views = [PageSummary.of(vars(_view(name, saved.get(name)))) for name in sorted({*saved, *shipped()})]
    return page_of_views(call.reader, views, PageSummary, listing)


@op("notebook/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a saved page. A shipped one goes back to how it was shipped."""
    if _page(call.commit, args.name).updated_at is None:
        raise Conflict(f'"{args.name}" comes with Wakeful and has not been changed, so there is nothing to delete.')
    call.commit.delete(call.commit.need(NotebookPage, args.name))
    return Empty()


@op("notebook/run")
def run(call: Working, args: Running) -> Results:
    """Run a page's SQL cells on what the caller may read. A cell's error spoils only the cells that use it."""
    page = _contents(call, args)
    names = [each.name for each in page.queries]
    with running(call.engine, call.caller, page, args.values, args.tz) as started:
        started.plan(names)
        return Results(stamp=str(started.stamp), cells=[_result(started, name) for name in names])


@op("notebook/export")
def export(call: Working, args: Exporting) -> Exported:
    """One SQL cell's whole result, as CSV."""
    page = _contents(call, args)
    if args.cell not in (names := [each.name for each in page.queries]):
        raise no_such("SQL cell", args.cell, names)
    with running(call.engine, call.caller, page, args.values, args.tz) as started:
        started.plan([args.cell])
        try:
            return Exported(csv=spreadsheets.csv_of(started, args.cell))
        except BadCell as error:
            raise Invalid(str(error)) from None


@op("notebook/stamp")
def stamp(call: Reading, args: Nothing) -> Stamp:
    """Whether a page is worth running again: compare it with the stamp of the last run."""
    return Stamp(stamp=str(extracts.stamp(call.reader)))


@op("notebook/tables")
def tables(call: Reading, args: Nothing) -> Tables:
    """The tables that the caller's cells can read. A collection's fields are those of its newest records."""
    offered = [each.table for each in Offers(call.engine, call.caller).by_name.values()]
    return Tables(tables=[TableView(name=t.name, about=t.about, columns=_columns(call.reader, t)) for t in offered])


def _columns(reader: Reader, table: Table) -> list[TableColumn]:
    first, *rest = map(TableColumn.of, table.columns)
    newest = records.newest(reader, table.collection, _RECORDS_SAMPLED) if table.collection else []
    fields = list(dict.fromkeys(name for each in newest for name in each.data))[:MOST_FIELDS]
    return [first, *(TableColumn(name=name) for name in fields), *rest]


def _result(started: Run, cell: str) -> CellResult:
    try:
        made = started.make(cell)
        rows = started.rows(cell, 0, limits.ROWS_SHOWN, limits.CHARACTERS_SHOWN)
    except BadCell as error:
        return CellResult(name=cell, error=str(error))
    return CellResult(name=cell, rows=rows, cut=len(rows) < made["total"], **made)


def _contents(call: Working, args: Running) -> Contents:
    if args.name is None:
        return args
    call.caller.require(f"notebook/get:{args.name}")
    with call.engine.store.reading() as reader:
        page = _page(reader, args.name)
    return Contents.parse({"inputs": page.inputs, "cells": page.cells})


def _page(reader: Reader, name: str) -> PageView:
    if found := _view(name, reader.get(NotebookPage, name)):
        return found
    raise no_such("page", name)


def _view(name: str, saved: NotebookPage | None) -> PageView | None:
    if (document := saved.document if saved else shipped().get(name)) is None:
        return None
    changed = {"updated_at": saved.updated_at, "updated_by": saved.updated_by} if saved else {}
    return PageView.of({"name": name, "shipped": name in shipped(), "seen": _seen(document), **document, **changed})


def _seen(document: dict[str, Any]) -> str:
    return digest(documents.dump(document).decode())
