"""A cell's whole result, as CSV that a spreadsheet opens as it is."""

import csv
import io

from wakeful.engine.doors.export import as_cell
from wakeful.engine.notebook import limits
from wakeful.engine.notebook.runs import Run
from wakeful.engine.refusals import TooLarge

_ROWS_AT_ONCE = 20_000


def csv_of(run: Run, cell: str) -> str:
    made = run.make(cell)
    parts, written, left = ["\ufeff", _lines([[each["name"] for each in made["columns"]]])], 0, limits.CHARACTERS_OF_CSV
    while written < made["total"]:
        rows = run.rows(cell, written, _ROWS_AT_ONCE, left)
        parts.append(_lines(rows))
        written, left = written + len(rows), left - len(parts[-1])
        if not rows or left < 0:
            raise TooLarge(
                f"The result passes the limit of {limits.CHARACTERS_OF_CSV / 10**6:g} MB for a download."
                " Keep fewer rows or columns."
            )
    return "".join(parts)


def _lines(rows: list[list[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(as_cell, row) for row in rows)
    return text.getvalue()
