"""Excel workbooks (.xlsx). Cells become text, so that one set of rules types a sheet and a CSV alike."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from wakeful.engine.imports import limits
from wakeful.engine.imports.progress import Progress
from wakeful.engine.imports.tables import SAMPLE, Line
from wakeful.engine.refusals import Invalid, Problem, Refusal

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How a workbook starts; and an old or encrypted one, which is refused by name."""

_ZERO_PADDED = re.compile(r"00+")


class Workbook:
    def __init__(self, file: bytes) -> None:
        self._file = file
        self.numbers: dict[str, int | float] = {}
        """The number behind the text of each number cell, which no decimal mark can put in doubt."""

    def lines(self, sheet: str | None, progress: Progress) -> Iterator[Line]:
        from openpyxl import load_workbook  # On first use: most servers never read a workbook.

        try:
            with ZipFile(BytesIO(self._file)) as archive:
                unpacked = sum(each.file_size for each in archive.infolist())
            limits.hold(unpacked, limits.MOST_UNPACKED_BYTES, "bytes once unpacked")
            with closing(load_workbook(BytesIO(self._file), read_only=True, data_only=True, keep_links=False)) as book:
                heights = {each.title: each.max_row or 0 for each in book.worksheets}
                chosen = _choose(book.worksheets, sheet)
                for number, row in enumerate(progress.through("reading", chosen.rows, heights[chosen.title]), 1):
                    yield Line(number, [self._text(cell) for cell in row])
        except Refusal:
            raise
        except Exception:  # A damaged archive fails in any of zipfile, zlib, the XML parser and openpyxl.
            why = "This is not a readable .xlsx workbook. Save it as .xlsx or CSV, with no password."
            raise Invalid.of(Problem("file", why)) from None

    def _text(self, cell: Any) -> str:
        match value := cell.value:
            case None:
                return ""
            case bool():
                return str(value).lower()
            case int() if _ZERO_PADDED.fullmatch(cell.number_format):
                return str(value).zfill(len(cell.number_format))
            case int() | float():
                # Excel keeps 15 digits: what lies beyond is noise from its sums.
                text = str(value) if isinstance(value, int) else f"{value:.15g}"
                self.numbers[text] = int(text) if text.lstrip("-").isdigit() else float(text)
                return text
            case datetime() if value.time() == time() and "h" not in cell.number_format.lower():
                return value.date().isoformat()
            case date() | time():
                return value.isoformat()
        return str(value)


def _choose(sheets: list[Any], name: str | None) -> Any:
    for each in sheets:
        each.reset_dimensions()  # Some programs state a size that would cut the sheet short.
    if name is None:
        ranks = {each: _rank(each) for each in sheets}
        found = [each for each, rank in ranks.items() if rank == max(ranks.values()) > 0] or sheets[:1]
    else:
        found = [each for each in sheets if each.title.casefold() == name.casefold()]
    if len(found) != 1:
        cause = "Several sheets hold data" if found else f'There is no sheet "{name}"'
        titles = ", ".join(f'"{each.title}"' for each in found or sheets)
        raise Invalid.of(Problem("sheet", f"{cause}. Name one of {titles}."))
    return found[0]


def _rank(sheet: Any) -> int:
    """2 for a table, 1 for a list or some notes, and 0 for a sheet that is empty or hidden."""
    rows = sheet.iter_rows(max_row=SAMPLE, values_only=True) if sheet.sheet_state == "visible" else ()
    widths = [width for row in rows if (width := len(row) - row.count(None))]
    return 2 if sum(width > 1 for width in widths) > 1 else int(bool(widths))
