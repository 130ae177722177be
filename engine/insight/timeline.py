"""How a task has gone so far: its runs, each followed by the steps that it last took."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from wakeful.engine.ops.shapes import View
from wakeful.store import stories, tasks
from wakeful.store.reader import Reader
from wakeful.store.skimming import Skimmer
from wakeful.store.stories import Line, changed
from wakeful.store.tasks import StepStatus, Task

Progress = Literal[StepStatus, "running", "cancelled"]

_MOST_LINES = 10
_SAID_BY_STEPS = ("step.started", "step.completed", "step.skipped", "effect.sent", "task.started")
_ENDINGS = {
    "run.failed": "failed",
    "run.interrupted": "interrupted",
    "task.completed": "done",
    "task.blocked": "blocked",
    "task.cancelled": "cancelled",
    "run.completed": "blocked",
}
"""The first of these that is told of a run says how it ended."""
_PARTS = re.compile(r"[\[.]")


class LineView(View):
    time: datetime
    topic: str
    actor: str
    step: str | None
    detail: str | None


class RunView(View):
    number: int
    status: Literal["running", "done", "blocked", "failed", "interrupted", "cancelled"]
    """A run that is `blocked` ended so that its task could wait."""
    started_at: datetime
    ended_at: datetime | None
    lines: list[LineView]
    """The last of its failures, waits and sign-offs."""
    earlier_lines: int


class StepOutline(View):
    name: str
    op: str
    """For a step that is running, what it is doing."""
    status: Progress
    """`excused` failed, and its reaction went on."""
    run: int
    error: str | None
    failures: int
    due_at: datetime | None
    """When its wait ends, or its next attempt may start."""
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None
    started_at: datetime
    time: datetime


class Entry(NamedTuple):
    run: int
    step: tasks.Step | None
    """None stands for a run that has no step to show: later runs took them again."""


def steps_now(reader: Reader, task: Task) -> list[tasks.Step]:
    """Its steps without their documents, oldest first. Their `status` is a `Progress`."""
    steps = {step.name: step for step in tasks.steps_of(Skimmer(reader), [task.id])}
    for line in stories.under_way(reader, task) if task.status == "running" else ():
        name = str(line.step)
        before = steps.get(name) or tasks.Step(name=name, op=str(line.detail), started_at=line.time)  # type: ignore[call-arg]
        steps[name] = changed(before, status="running", run=task.run, time=line.time, due_at=None)
    for name, step in steps.items():
        if task.finished_at and step.status == "waiting":
            steps[name] = changed(step, status="cancelled", due_at=None)
        # A step that is made of parts is saved after them, but began with the first.
        if (whole := steps.get(_whole_of(name))) and whole.started_at > step.started_at:
            steps[whole.name] = changed(whole, started_at=step.started_at)
    return list(steps.values())


def entries(steps: Sequence[tasks.Step], runs: range) -> list[Entry]:
    """The steps in order, with an entry for each of `runs` that has none."""
    bare = set(runs) - {step.run for step in steps}
    found = [*(Entry(step.run, step) for step in steps), *(Entry(run, None) for run in bare)]
    return sorted(found, key=lambda entry: entry.run)


def runs(reader: Reader, task: Task, numbers: Sequence[int]) -> list[RunView]:
    told: dict[int | None, list[Line]] = defaultdict(list)
    for line in stories.lines(reader, task, numbers, but=_SAID_BY_STEPS):
        told[line.run].append(line)
    return [_run(number, told[number]) for number in numbers if told[number]]


def progress(task: Task, steps: Sequence[tasks.Step], declared: Sequence[str]) -> dict[str, str]:
    """The status of each declared step that has begun. One of many items, or a model's, is told from its parts."""
    parts: dict[str, dict[str, str]] = defaultdict(dict)
    for step in steps:
        parts[_whole_of(step.name)][step.name] = step.status
    between_parts = "cancelled" if task.finished_at else "running" if task.status == "running" else "waiting"
    return {name: _of_whole(name, parts[name], between_parts) for name in declared if name in parts}


def _whole_of(name: str) -> str:
    return _PARTS.split(name)[0]


def _of_whole(name: str, parts: dict[str, str], between_parts: str) -> str:
    if name in parts:
        items = (status for part, status in parts.items() if part.endswith("]"))
        return "excused" if "excused" in items else parts[name]
    return next((each for each in ("running", "failed", "waiting") if each in parts.values()), between_parts)


def _run(number: int, told: list[Line]) -> RunView:
    first = {line.topic: line for line in reversed(told)}
    ending = next((topic for topic in _ENDINGS if topic in first), None)
    notable = [line for line in told if not line.topic.startswith(("run.", "agent.", "task.completed"))]
    # A failure with no step of its own, such as a time limit, is told only of the run.
    if "run.failed" in first and not {"step.failed", "task.failed"} & first.keys():
        notable.insert(0, first["run.failed"])
    return RunView.of(
        {
            "number": number,
            "status": _ENDINGS[ending] if ending else "running",
            "started_at": told[0].time,
            "ended_at": min((first[topic].time for topic in _ENDINGS if topic in first), default=None),
            "lines": notable[-_MOST_LINES:],
            "earlier_lines": len(notable[:-_MOST_LINES]),
        }
    )
