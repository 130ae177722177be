"""CSV, with any of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import get_args

from wakeful.engine.imports.options import Separator
from wakeful.engine.imports.progress import Progress
from wakeful.engine.imports.tables import SAMPLE, Line
from wakeful.engine.refusals import Invalid

_EXCEL_HINT = re.compile(r'"?sep=([\t;,|])"?(?=[\r\n])', re.IGNORECASE)
_CODE_FENCE = re.compile(r"\A```\w*(?=[\r\n])|(?<=[\r\n])```\s*\Z")


def lines(text: str, separator: str | None, progress: Progress) -> Iterator[Line]:
    if text.startswith("```"):
        text = _CODE_FENCE.sub("", text)
    if hint := _EXCEL_HINT.match(text):
        text, separator = text[hint.end() :], separator or hint[1]
    source = StringIO(text, newline=None)
    separator = separator or max(get_args(Separator), key=lambda each: _evenness(source, each))
    source.seek(0)
    # Not pandas' reader, which cannot say what line a row is on, and shifts or drops a row's extra cells.
    reader, number = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in progress.through("reading", reader, text.count("\n")):
            yield Line(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(
            f'Line {number} cannot be read: {error}. Close every quote, write a quote inside quotes as "",'
            f" and keep a cell under {csv.field_size_limit():,} characters."
        ) from None


def _evenness(source: StringIO, separator: str) -> tuple[int, int]:
    """How many of the first lines this separator cuts into the same number of cells, and that number."""
    source.seek(0)
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        widths.update(map(len, islice(csv.reader(source, delimiter=separator, skipinitialspace=True), SAMPLE)))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
