"""Rows that commit after commit will ask for, such as a running task's, kept in memory for as long as that lasts."""

from collections.abc import Iterable
from itertools import chain

from wakeful.store.changes import Changes, Values
from wakeful.store.rows import Shape
from wakeful.store.turns import News


class InUse:
    """A table says which of its rows these are, by `in_use_while`. They are as this node last wrote them."""

    def __init__(self) -> None:
        self._rows: dict[str, dict[object, Values]] = {}

    def find(self, shape: Shape, by: str, value: object) -> Values | None:
        return self._rows.get(shape.table.name, {}).get(value) if by == shape.primary else None

    def follow(self, written: Iterable[Changes]) -> None:
        for each in written:
            if rule := each.shape.in_use:
                rows, at = self._rows.setdefault(each.shape.table.name, {}), each.shape.names.index(rule.columns[0])
                for key, values in chain(each.added.items(), each.changed.items()):
                    if rule.holds(values[at]):
                        rows[key] = values
                    else:
                        rows.pop(key, None)

    def forget(self, news: News | None = None) -> None:
        """Those that have been changed in some other way, or else all."""
        for table, rows in self._rows.items():
            keys = news.changed.get(table, ()) if news else None
            for key in list(rows) if keys is None else keys:
                rows.pop(key, None)
