"""Ops on the files of watched folders."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.imports import rows
from wakeful.engine.imports.options import Layout
from wakeful.engine.imports.progress import Imports
from wakeful.engine.ops.importing import ColumnView
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import View
from wakeful.engine.refusals import Invalid
from wakeful.engine.sources.folders.watch import modified_at
from wakeful.engine.sources.folders.watches import Folders


class WhichFile(Declared):
    folder: Name
    """A name from `folder/put`."""
    path: str = Field(max_length=4096)
    """From inside the folder, as its events give it."""


class AsText(WhichFile):
    encoding: Literal["utf-8-sig", "utf-16", "cp1252", "latin-1"] = "utf-8-sig"
    """The default is UTF-8, with or without a byte order mark."""


class AsTable(Layout, WhichFile):
    columns: list[str] = Field([], max_length=1000)
    """Columns that it must have. Each takes this spelling, whatever its case and spaces in the file."""


class TableView(View):
    rows: list[dict[str, Any]]
    """Each row's `id`, its `line` in the file, and its `data`."""
    columns: list[ColumnView]


class FileView(View):
    path: str
    text: str
    size: int
    """In bytes."""
    modified_at: datetime


@op("file/read", scope="folder", for_agents=True)
def read(call: Reading, args: AsText) -> FileView:
    """The text of a file in a watched folder, as it is now. No link is followed."""
    content, stamp = call.engine.service(Folders).read(args.folder, args.path)
    try:
        text = content.decode(args.encoding)
    except UnicodeDecodeError as error:
        raise Invalid(
            f'"{args.path}" is not {error.encoding} text, at byte {error.start}. If it is text, give its `encoding`.'
        ) from None
    return FileView(path=args.path, text=text, size=len(content), modified_at=modified_at(stamp))


@op("file/table", needs="file/read", scope="folder", for_agents=True)
def read_table(call: Reading, args: AsTable) -> TableView:
    """The typed rows of a CSV, Excel or JSON Lines file in a watched folder, read as `record/import` reads one."""
    content, _ = call.engine.service(Folders).read(args.folder, args.path)
    with call.engine.service(Imports).turn("") as progress:
        found = rows.read(content, args, dict.fromkeys(args.columns, ()), progress)
    there = {"id", *(each.name for each in found.columns), *(name for row in found.rows for name in row.data)}
    if missing := [name for name in args.columns if name not in there]:
        raise Invalid(f'"{args.path}" has no column {", ".join(missing)}.')
    return TableView.of({"rows": [row._asdict() for row in found.rows], "columns": found.columns})
