"""Ops that bring a file's rows into a collection."""

from typing import Any

from wakeful.engine.imports.options import Import
from wakeful.engine.imports.plans import Plan
from wakeful.engine.imports.progress import Imports, Stage
from wakeful.engine.ops.record import InCollection, editor_for
from wakeful.engine.ops.registry import Reading, Working, op
from wakeful.engine.ops.shapes import View
from wakeful.engine.records import Collections

_ROWS_SHOWN = 20


class ColumnView(View):
    name: str
    type: str
    """`number`, `date`, `boolean` or `text`."""
    note: str | None
    """Why its type may not be the one that was meant."""


class Imported(View):
    imported: int
    """The file's rows: created, updated or unchanged."""
    created: int
    updated: int
    unchanged: int
    deleted: int
    id_column: str | None
    """Null if the ids are made from the rows' values."""
    header_line: int | None
    columns: list[ColumnView]


class Preview(Imported):
    rows: list[dict[str, Any]]
    """The first rows, as they would be imported."""


class ProgressView(View):
    stage: Stage | None = None
    """Null if no file is being read for this collection."""
    done: int = 0
    total: int = 0
    """Of this stage's lines, columns or rows; 0 where they cannot be counted."""


@op("record/import", scope="collection")
def import_file(call: Working, args: Import) -> Imported:
    """Import a CSV, Excel or JSON Lines file: all of it, or none."""
    call.engine.service(Collections).refuse_mounted(args.collection)
    with call.engine.service(Imports).turn(args.collection) as progress:
        plan = Plan(call.engine, args, progress)
        counts = call.write(lambda writing: plan.carry_out(editor_for(writing, args.collection, wakes=args.wake)))
    return Imported.of(plan.contents._asdict() | counts)


@op("record/preview_import", scope="collection")
def preview(call: Working, args: Import) -> Preview:
    """What `record/import` would do with the same arguments. Nothing is changed."""
    call.engine.service(Collections).refuse_mounted(args.collection)
    with call.engine.service(Imports).turn(args.collection) as progress:
        plan = Plan(call.engine, args, progress)
    first = [{"id": row.id, **row.data} for row in plan.contents.rows[:_ROWS_SHOWN]]
    return Preview.of(plan.contents._asdict() | plan.counts | {"rows": first})


@op("record/import_progress", scope="collection")
def import_progress(call: Reading, args: InCollection) -> ProgressView:
    """How far the collection's import has got."""
    current = call.engine.service(Imports).current
    return ProgressView.of(current) if current and current.collection == args.collection else ProgressView()
