"""The story of one task: its lines in the log, and its steps by name."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from wakeful.store.effects import Effect
from wakeful.store.events import Event
from wakeful.store.reader import Reader
from wakeful.store.tasks import Step, Task


class Line(NamedTuple):
    run: int | None
    time: datetime
    topic: str
    actor: str
    step: str | None
    detail: str | None


def lines(reader: Reader, task: Task, runs: Sequence[int], but: Collection[str]) -> list[Line]:
    """What is told of these runs, oldest first, on any topic `but` these."""
    return _lines(reader, *_about(task), Event.c.run.in_(runs), Event.c.topic.not_in(but))


def under_way(reader: Reader, task: Task) -> list[Line]:
    """Each `step.started` of its latest run that is the last word on its step."""
    last = sa.func.max(Event.c.id)
    query = sa.select(last).where(*_about(task), Event.c.run == task.run).group_by(Event.c.step)
    started = reader.execute(query.having(last == last.filter(Event.c.topic == "step.started")))
    return _lines(reader, Event.c.id.in_([line for (line,) in started]))


def steps(reader: Reader, task: Task, names: Collection[str] | None = None) -> list[Step]:
    """Its steps, or those named. An effect's `input` is its request, as it was sent."""
    found = reader.rows(Step, Step.c.task == task.id, *([] if names is None else [Step.c.name.in_(names)]))
    named = [] if names is None else [Effect.c.step.in_(names)]
    sent = {each.step: each for each in reader.rows(Effect, Effect.c.task == task.id, ~Effect.c.superseded, *named)}
    return [changed(step, input=sent[step.name].request) if step.name in sent else step for step in found]


def changed(step: Step, **columns: Any) -> Step:
    """A copy to show. Setting a row's attribute would count as a change to the store."""
    return Step(**vars(step) | columns)


def _about(task: Task) -> list[sa.ColumnElement[bool]]:
    # The bound on ids lets DuckDB skip all of the log that came before.
    return [Event.c.id > task.event, Event.c.task == task.id, Event.c.source == "engine"]


def _lines(reader: Reader, *where: sa.ColumnElement[bool]) -> list[Line]:
    query = sa.select(*(Event.c[name] for name in Line._fields)).where(*where).order_by(Event.c.id)
    return [Line(*row) for row in reader.execute(query)]
