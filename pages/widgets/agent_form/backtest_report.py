"""A backtest's result: the edit beside the live version, and what differs."""

from collections.abc import Callable

import streamlit as st

from wakeful.pages.widgets import layout, literal, session
from wakeful.pages.widgets.session import Item

_A_PAGE = 10
_OUTCOMES = {
    "done": "would finish the task",
    "skipped": "would find nothing to do",
    "failed": "would fail",
    "unknown": "would wake, and then it is not known",
    "not_run": "would wake; the task was not run",
}


def draw(result: Item) -> None:
    if not result["events"] and not (result["live"] and result["live"]["events"]):
        layout.empty("Nothing matched its triggers", "Choose a longer time, or try it on one event, pasted in.")
        _notes(result)
        return
    _figures({"This edit": result, **({"Live version": result["live"]} if result["live"] else {})})
    _notes(result)
    differs = {f"What differs ({result['differing']:,})": lambda: _differences(result)} if result["live"] else {}
    layout.tabs({**differs, "Would wake": lambda: _tasks(result), "Would not wake": lambda: _passed_over(result)})


def _notes(result: Item) -> None:
    if result["notes"]:
        literal.alert("\n".join(result["notes"]), "info")


def _figures(trials: dict[str, Item]) -> None:
    headings = ("Events", "Tasks", "Would fail", "Writes", "Sends", "Sign-offs", "Model cost")
    table = layout.Table("backtest", {"Version": 1.4, **dict.fromkeys(headings, 1)})
    for name, trial in trials.items():
        failed = None if trial["effects"] is None else trial["outcomes"].get("failed", 0)
        counts = (_count(trial, each) for each in (failed, trial["writes"], trial["effects"], trial["signoffs"]))
        figures = (f"{trial['events']:,}", f"{trial['woken']:,}", *counts, _cost(trial["cost"]))
        first, *cells = table.row(name.split()[0].lower())
        with first:
            literal.text(name, strong=True)
        for cell, heading, figure in zip(cells, headings, figures, strict=True):
            with cell:
                literal.text(figure, label=heading)


def _count(trial: Item, count: int | None) -> str:
    if count is None:
        return "not counted"
    if trial["exact"]:
        return f"{count:,}"
    return f"at least {count:,}" if count else "not known"


def _cost(cost: float | None) -> str:
    if cost is None:
        return "not known"
    return f"about ${cost:,.2f}" if cost >= 0.01 else "under $0.01" if cost else "none"


def _differences(result: Item) -> None:
    def row(difference: Item) -> None:
        _occasion(difference["new"] or difference["live"])
        for column, (version, name) in zip(
            st.columns(2), (("new", "This edit"), ("live", "The live version")), strict=True
        ):
            with column:
                _task(difference[version], name)

    none = "Both versions would do the same." if result["exact"] else "No difference is known."
    _some("differences", result["differences"], result["differing"], row, none)


def _tasks(result: Item) -> None:
    def row(task: Item) -> None:
        _occasion(task)
        _task(task)

    _some("tasks", result["tasks"], result["woken"], row, "Nothing would wake it.")


def _passed_over(result: Item) -> None:
    def row(event: Item) -> None:
        _occasion(event)
        literal.text(event["why"])

    words = {each["verdict"] for each in result["passed_over"]}
    total = sum(result["verdicts"][word] for word in words)
    _some("events", result["passed_over"], total, row, "Every event would wake it.")


def _some(noun: str, items: list[Item], total: int, row: Callable[[Item], None], none: str) -> None:
    if not items:
        literal.quiet(none)
        return
    shown = session.visit()["backtest"].get(noun, _A_PAGE)
    for item in items[:shown]:
        with st.container(border=True, gap="xsmall"):
            row(item)
    if (count := min(shown, len(items))) < total:
        literal.quiet(f"Showing {count:,} of {total:,}.")
    if shown < len(items):
        st.button(f"Show more {noun}", on_click=session.visit()["backtest"].update, args=({noun: shown + _A_PAGE},))


def _occasion(item: Item) -> None:
    event = f" (event {item['event']})" if item["event"] else ""
    literal.quiet(f"{item['subscriber']} · {item['topic']}{event} · {session.local(item['time'])}")


def _task(task: Item | None, who: str = "It") -> None:
    if task is None:
        literal.text(f"{who} would not wake", strong=True)
        return
    about = [task["title"] if task["title"] != task["subscriber"] else None, task["why"]]
    literal.text(f"{who} {_OUTCOMES[task['outcome']]}", strong=True, quiet="\n".join(filter(None, about)))
    for action in task["actions"]:
        verb = "Writes" if action["kind"] == "write" else "Asks to send" if action["signoff"] else "Sends"
        recorded = "Its reply is the last one recorded." if action["reply"] == "recorded" else None
        literal.text(f"{verb}: {action['summary']}", quiet=recorded)
        said = {
            key: value for key, value in (action["args"] or {}).items() if str(value) not in action["summary"].split()
        }
        if said:
            literal.document(said)
    if task["more_actions"]:
        literal.quiet(f"and {task['more_actions']:,} more")
