"""The table of live nodes."""

from typing import NamedTuple

import streamlit as st

from wakeful.engine.insight.amounts import LOW_ON_SPACE, size
from wakeful.pages.widgets import layout, literal, session
from wakeful.pages.widgets.session import Item

_WIDTHS = {"Node": 3.6, "State": 1.7, "Roles": 1.5, "Runs": 1.4, "Free disk": 1.5, "Since": 2.3}


class Row(NamedTuple):
    name: str
    here: bool
    state: str
    seen: str
    cells: dict[str, tuple[str, str | None]]
    trouble: str | None


def rows(nodes: list[Item]) -> list[Row]:
    return [
        Row(each["name"], each["here"] and len(nodes) > 1, each["state"], _seen(each), _cells(each), _trouble(each))
        for each in nodes
    ]


def draw(nodes: list[Row]) -> None:
    table = layout.Table("node", _WIDTHS)
    for position, node in enumerate(nodes):
        name, state, *rest = table.row(str(position))
        machine, _, home = node.name.partition(":")
        with name:
            literal.text(machine + (" (serving this page)" if node.here else ""), strong=True, quiet=home)
        with state, st.container(gap="xxsmall"):
            layout.status(node.state)
            literal.quiet(node.seen)
        for cell, (label, (words, more)) in zip(rest, node.cells.items(), strict=True):
            with cell:
                literal.text(words, quiet=more, label=label)
    for node in nodes:
        if node.trouble:
            literal.alert(f"{node.name}: {node.trouble}")


def _seen(node: Item) -> str:
    return f"Last seen {session.local(node['seen_at'])}" if node["state"] == "silent" else "Seen just now"


def _cells(node: Item) -> dict[str, tuple[str, str | None]]:
    runs, free = node["runs"], node["free_bytes"]
    return {
        "Roles": (", ".join(node["roles"]) or "Every role", None),
        "Runs": ("Unknown" if runs is None else f"{runs:,} of {node['max_runs']:,}", None),
        "Free disk": ("Unknown", None) if free is None else (size(free), f"of {size(node['disk_bytes'])}"),
        "Since": (session.local(node["started_at"]), f"Release {node['version']}"),
    }


def _trouble(node: Item) -> str | None:
    is_low = node["free_bytes"] is not None and node["free_bytes"] < LOW_ON_SPACE
    return node["problem"] or ("Its disk is nearly full. Make room, or set a retention." if is_low else None)
