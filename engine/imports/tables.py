"""Finding the table among a file's lines: its header, below any title, and the rows under it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from wakeful.engine.imports import limits, spellings
from wakeful.engine.imports.options import Layout
from wakeful.engine.refusals import Invalid, Problem

if TYPE_CHECKING:
    import pandas as pd

SAMPLE = 50
"""How many lines the layout is judged from."""

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]

    @property
    def width(self) -> int:
        return max((at for at, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


class Table(NamedTuple):
    header_line: int
    cells: "pd.DataFrame"
    """Text, indexed by line number, under the header's names."""


def find(lines: Iterable[Line], options: Layout) -> Table:
    import pandas as pd  # On first use: it takes half a second.

    header, *rows = _from_header(_gather(lines, options.last_line), options.header_line)
    if rows and not options.last_line:
        _refuse_total(rows[-1])
    names = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in header.cells]
    if not "".join(names).isprintable():
        raise Invalid.of(Problem("encoding", f"Line {header.number} is not text. Save the file as UTF-8 CSV."))
    if not names[0] and all(names[1:]) and any(row.cells[0].strip() for row in rows):
        names[0] = "column_1"  # Programs that export row numbers leave them unnamed.
    # Python's own strings, which the records go on to share. Arrow's would be a second copy of the file.
    text = pd.StringDtype("python")
    width = max(len(line.cells) for line in (header, *rows))
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    cells = pd.DataFrame([row.cells for row in rows], [row.number for row in rows], range(width), text)
    named = [at for at, name in enumerate(names) if name]
    for at in range(width):
        cells[at] = column = cells[at].str.strip().str.normalize("NFC")
        if at not in named and len(strays := column[column != ""]):
            why = (
                f'Line {strays.index[0]} has "{strays.iloc[0][:80]}" in column {at + 1}, which line'
                f" {header.number} does not name. Name it, quote a value that holds the separator, or give header_line."
            )
            raise Invalid.of(Problem("header_line", why))
    return Table(header.number, cells[named].set_axis([names[at] for at in named], axis="columns"))


def _gather(lines: Iterable[Line], last_line: int | None) -> list[Line]:
    kept: list[Line] = []
    widest = 0
    for line in lines:
        if last_line and line.number > last_line:
            break
        # Empty lines count too, or a file of nothing else would be read without end.
        widest = max(widest, len(line.cells), 1)
        if "".join(line.cells).strip():
            kept.append(line)
            limits.hold(len(kept) - 1, limits.MOST_ROWS, "rows")
            limits.hold(widest, limits.MOST_COLUMNS, "columns")
            limits.hold(widest * (len(kept) - 1), limits.MOST_CELLS, "cells")
        limits.hold(line.number, limits.MOST_CELLS, "lines")
    if not kept:
        raise Invalid("The file is empty. It needs a line that names the columns, and rows below it.")
    return kept


def _from_header(lines: list[Line], header_line: int | None) -> list[Line]:
    if header_line:
        lines = [line for line in lines if line.number >= header_line]
        if not lines or lines[0].number != header_line:
            raise Invalid.of(Problem("header_line", f"Line {header_line} is empty. Give the line with the names."))
        return lines
    widths = Counter(line.width for line in lines[:SAMPLE])
    usual = max(widths, key=lambda width: (widths[width], width))
    at = next((at for at, line in enumerate(lines[:SAMPLE]) if line.width >= usual and not _is_title(line)), 0)
    # A shorter line just above may be a header that lacks a name. Passing over it would lose a row unseen.
    while at and lines[at - 1].number == lines[at].number - 1 and not _is_title(lines[at - 1]):
        at -= 1
    if usual == 1 and len(lines[0].filled) == 1 and lines[at].number == at + 1:
        at = 0  # One column, and further down a value that holds a separator.
    if value := next((cell for cell in lines[at].filled if _is_value(cell)), None):
        why = (
            f'Line {lines[at].number} should name the columns, but has the value "{value}".'
            " Add a line of names, or give header_line."
        )
        raise Invalid.of(Problem("header_line", why))
    return lines[at:]


def _is_title(line: Line) -> bool:
    return len(line.filled) == 1 or line.filled[0].startswith("# ")


def _is_value(cell: str) -> bool:
    return spellings.is_number_or_date(cell) and not _YEAR.fullmatch(cell)


def _refuse_total(line: Line) -> None:
    label, *rest = line.filled
    if _TOTAL.fullmatch(label) and rest and all(map(spellings.is_number_or_date, rest)):
        why = (
            f'Line {line.number}, "{label}", looks like a row of totals. Set last_line to {line.number - 1} to leave it'
            f" out, or to {line.number} to import it."
        )
        raise Invalid.of(Problem("last_line", why))
