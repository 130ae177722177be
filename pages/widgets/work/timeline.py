"""A task's runs, each with its steps as bars along it."""

from datetime import datetime, timedelta

import streamlit as st

from wakeful.engine.insight.wording import headline
from wakeful.pages.widgets import excerpts, graph, layout, literal, live, session
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import tasks

A_PAGE = 25

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def page_of(task: Item, key: str, **asked: object) -> tuple[Item, layout.Pager]:
    """One page of `task/timeline`. Only while the task runs can that change and the task's own row not."""
    pager = layout.Pager(key, ("Earlier", "Later"))

    def look() -> Item:
        return session.call("task/timeline", id=task["id"], limit=A_PAGE, cursor=pager.cursor, **asked)

    return (live.watch(look) if task["status"] == "running" else look()), pager


def draw(task: Item, counts: dict[str, int]) -> None:
    only = _filter(counts) if sum(counts.values()) > A_PAGE else None
    page, pager = page_of(task, f"steps {task['id']} {only}", status=only)
    if not task["run"]:
        layout.empty("It has not run", "Its runs and their steps appear here.")
    for run in page["runs"]:
        with st.container(border=True, key=f"run-{run['number']}"):
            _run(task, run, [step for step in page["steps"] if step["run"] == run["number"]])
    pager.buttons(page["next"])


def documents_of(task: Item, name: str) -> None:
    """What went into a step and what came out."""
    for step in session.items("task/steps", id=task["id"], names=[name]):
        for cell, title, key in zip(st.columns(2), ("Input", "Output"), ("input", "result"), strict=True):
            with cell:
                literal.text(title, strong=True, quiet="None." if step[key] is None else None)
                if step[key] is not None:
                    excerpts.show(step[key], f"{name}-{key}")
        for title, text in (("Log", "\n".join(step["log"] or ())), ("Error", step["error"])):
            if text:
                literal.text(title, strong=True)
                excerpts.show(text, f"{name}-{title.lower()}")


def status(step: Item) -> None:
    layout.status("failed" if step["status"] == "excused" else step["status"])


def spent(step: Item) -> list[str]:
    return tasks.spent(None if step["tokens_in"] is None else step["tokens_in"] + step["tokens_out"], step["cost"])


def lasted(length: timedelta) -> str:
    seconds = length.total_seconds()
    unit, size = next((each for each in _UNITS if seconds >= each[1]), ("ms", 0.001))
    return f"{round(seconds / size, 0 if unit == 'ms' else 1):g} {unit}"


def _filter(counts: dict[str, int]) -> str | None:
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = st.pills("Only", sorted(counts), format_func=str.capitalize, key="only", label_visibility="collapsed")
        literal.quiet(", ".join(f"{count:,} {word}" for word, count in sorted(counts.items())))
    return chosen


def _run(task: Item, run: Item, steps: list[Item]) -> None:
    start = run["started_at"]
    end = run["ended_at"] or max((step["time"] for step in steps), default=start)
    with st.container(horizontal=True, vertical_alignment="center"):
        took = f", for {lasted(end - start)}" if run["ended_at"] else ""
        literal.text(f"Run {run['number']}", strong=True, quiet=session.local(start) + took)
        layout.status(run["status"])
    if steps:
        widths = {"Step": 4, "Status": 1.2, "In this run": 2.2, "Took": 1.2, "Spent": 1.3, "": 0.9}
        table = layout.Table(f"step-{run['number']}", widths)
        for position, step in enumerate(steps):
            _step(task, step, table, position, (start, end))
    if run["earlier_lines"]:
        literal.quiet(f"{literal.counted(run['earlier_lines'], 'earlier line')} of this run are in Activity.")
    if run["lines"]:
        literal.text("What happened", strong=True)
        with st.container(gap=None):
            for line in run["lines"]:
                literal.quiet(_in_words(line))


def _step(task: Item, step: Item, table: layout.Table, position: int, span: tuple[datetime, datetime]) -> None:
    name, badge, bar, took, spend, more = table.row(str(position))
    with name:
        due = step["due_at"] and f"Due {session.local(step['due_at'])}."
        went_on = step["status"] == "excused" and "The task went on."
        literal.text(
            step["name"], strong=True, quiet="\n".join(filter(None, [step["op"], step["error"], went_on, due]))
        )
    with badge:
        status(step)
    with bar:
        _bar(step, *span)
    with took:
        attempts = step["failures"] + (step["status"] != "failed")
        if step["status"] in ("done", "excused", "failed"):
            length = lasted(step["time"] - step["started_at"])
            literal.text(length, quiet=f"{attempts} attempts" if attempts > 1 else None, label="Took")
    with spend:
        literal.quiet("\n".join(spent(step)))
    with more:
        is_open = step["status"] not in ("running", "skipped") and layout.details(f"step {step['name']}")
    if is_open:
        with table.below():
            if step["tokens_in"] is not None:
                literal.quiet(f"{step['tokens_in']:,} tokens in, {step['tokens_out']:,} out.")
            documents_of(task, step["name"])


def _bar(step: Item, start: datetime, end: datetime) -> None:
    def along(moment: datetime) -> float:
        return min(max((moment - start) / (end - start), 0), 1) * 97 if end > start else 0

    left, right = along(step["started_at"]), 97 if step["status"] == "running" else along(step["time"])
    colour = graph.TONES.get(step["status"], "gray")
    st.html(
        '<div style="margin-top: .45rem; border-radius: .25rem; background: #8882"><div style="height: .5rem;'
        f' border-radius: inherit; margin-left: {left:.1f}%; width: {right - left + 3:.1f}%; background: {colour}">'
        "</div></div>"
    )


def _in_words(line: Item) -> str:
    detail = line["detail"] or ""
    what = headline(line["topic"]) + (f" ({line['step']})" if line["step"] else "")
    who = f" by {literal.who(line['actor'])}" if line["topic"] == "task.retried" else ""
    said = session.with_local_times(detail) if line["topic"] == "task.blocked" else detail
    return f"{session.local(line['time'])} · {what}{who}{f': {said}' if said else ''}"
