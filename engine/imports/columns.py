"""Typing whole columns. A column has a type only if every value in it does, and nothing ambiguous is guessed."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from wakeful.engine.imports.options import Layout
from wakeful.engine.imports.progress import Progress
from wakeful.engine.imports.spellings import KINDS, Kind, Reader, Value
from wakeful.engine.refusals import Invalid, Problem

if TYPE_CHECKING:
    import pandas as pd

_NO_VALUE = frozenset({"", "n/a", "#n/a", "na", "nan", "null", "-"})
_WITH_A_UNIT = re.compile(r"-?[$€£¥] ?-?\d[\d.,]*|-?\d[\d.,]*( ?[$€£¥%]| [a-zA-Z]{1,3})")
_NAME_OF_A_DATE = re.compile(r"date|day|time|[ _](on|at)$", re.IGNORECASE)

Reading = dict[str, Value]
"""What each distinct text in a column stands for."""


class Column(NamedTuple):
    name: str
    type: str
    note: str | None
    values: list[Value | None]


@dataclass
class _Fit:
    """The readings that fit all of a column. With none, it is text."""

    kind: Kind | None = None
    readings: dict[str, Reading] = field(default_factory=dict)
    note: str | None = None


def typed(
    cells: "pd.DataFrame", as_text: Collection[str], known: Mapping[str, Value], options: Layout, progress: Progress
) -> list[Column]:
    """`known` has the texts whose value the format has already given."""
    fits = {
        name: _Fit() if name in as_text else _fit(cells[name], known, options)
        for name in progress.through("typing", cells.columns, cells.shape[1])
    }
    # A column that can be read in only one way shows how the whole file is written.
    shown = {way for fit in fits.values() if len(fit.readings) == 1 for way in fit.readings}
    columns = []
    for name, fit in fits.items():
        texts = cells[name].tolist()
        if fit.kind:
            reading = _settle(cells[name], fit.kind, fit.readings, shown)
            columns.append(
                Column(name, fit.kind.name, _day_counts(cells[name], reading), list(map(reading.get, texts)))
            )
        else:
            columns.append(Column(name, "text", fit.note, [text or None for text in texts]))
    return columns


def _fit(column: "pd.Series[str]", known: Mapping[str, Value], options: Layout) -> _Fit:
    texts = [text for text in dict.fromkeys(column.tolist()) if text.lower() not in _NO_VALUE]
    note = None
    for kind in KINDS if texts else ():
        chosen, given = getattr(options, kind.option, None), known if kind.name == "number" else {}
        tried = {way: _read(texts, read, given) for way, read in kind.readers.items() if chosen in (None, way)}
        if whole := {way: reading for way, reading in tried.items() if len(reading) == len(texts)}:
            return _Fit(kind, whole)
        read_so_far = max(map(len, tried.values()))
        if read_so_far or any(read(texts[-1]) is not None for read in kind.readers.values()):
            odd = texts[read_so_far]
            why = "has a leading zero" if odd.isdecimal() and odd.startswith("0") else f"is not a {kind.name}"
            note = note or f"{_place(column, odd)} {why}, so the column is text."
    if not note and texts and all(map(_WITH_A_UNIT.fullmatch, texts)):
        note = f"{_place(column, texts[0])} has a unit, so the column is text. For numbers, put the unit in the header."
    return _Fit(note=note)


def _day_counts(column: "pd.Series[str]", reading: Reading) -> str | None:
    """A spreadsheet's date that has lost its format is a count of days, which only a person can tell from a number."""
    plausible = (isinstance(value, int | float) and 25_000 < value < 75_000 for value in reading.values())
    if not (_NAME_OF_A_DATE.search(str(column.name)) and all(plausible)):
        return None
    return f"{_place(column, next(iter(reading)))} is read as a number. If it is a date, format the column as dates."


def _read(texts: list[str], read: Reader, known: Mapping[str, Value]) -> Reading:
    """As far as the first text that cannot be read."""
    reading = {}
    for text in texts:
        if (value := known[text] if text in known else read(text)) is None:
            break
        reading[text] = value
    return reading


def _settle(column: "pd.Series[str]", kind: Kind, readings: dict[str, Reading], shown: set[str]) -> Reading:
    first, *others = [reading for way, reading in readings.items() if way in shown] or readings.values()
    for other in others:
        if text := next((text for text in first if first[text] != other[text]), None):
            ways = " or ".join(f'"{way}" for {reading[text]}' for way, reading in readings.items())
            why = f"{_place(column, text)} can be read in two ways. Set {kind.option} to {ways}."
            raise Invalid.of(Problem(kind.option, why))
    return first


def _place(column: "pd.Series[str]", text: str) -> str:
    return f'Line {(column == text).idxmax()}, column "{column.name}": "{text[:80]}"'
