"""Rows of `agent/grid`. What is not known is said to be so, and never shown as zero."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from wakeful.pages.widgets import layout, literal, session
from wakeful.pages.widgets.session import Item

_WIDTHS = {"Agent": 2.5, "Health": 2.6, "Wakes": 2.9, "Last activity": 1.9, "Next wake": 1.9, "Open items": 1.1}
_UNKNOWNS = {"no_activity": "None yet", "no_ledger": "No ledger", "not_derivable": "Not derivable"}
_WAKES_SHOWN = 3


def draw(rows: Sequence[Item]) -> None:
    table = layout.Table("agent", _WIDTHS)
    for row in rows:
        agent, health, wakes, last, wake, open_items = table.row(row["name"])
        with agent, st.container(gap=None):
            session.link("agent", row["name"], name=row["name"])
            literal.quiet(row["purpose"])
        with health, st.container(gap="xxsmall"):
            layout.status(row["health"])
            literal.quiet(_why(row))
        with wakes:
            literal.some(row["wakes"], _WAKES_SHOWN, "Nothing")
        with last:
            _cell("Last activity", row["last_activity"], "at", session.local)
        with wake:
            next_wake(row)
        with open_items:
            _cell("Open items", row["open_items"], "count", "{:,}".format)


def next_wake(row: Item) -> None:
    literal.text(session.local(row["next_at"]) if row["next_at"] else "Not scheduled", label="Next wake")


def _why(row: Item) -> str:
    why: str = session.with_local_times(row["health_why"]) if row["health"] == "late" else row["health_why"]
    return f"{why} {literal.counted(row['missed'], 'event')} went by in a pause." if row["missed"] else why


def _cell(label: str, cell: Item, value: str, write: Callable[[Any], str]) -> None:
    if cell["state"] == "ok":
        literal.text(write(cell[value]), label=label)
    else:
        why = None if cell["state"] == "no_activity" else cell["why"]
        literal.text(_UNKNOWNS.get(cell["state"], "Unknown"), quiet=why, label=label)
