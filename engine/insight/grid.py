"""The grid: one row an agent. What is not known is shown as not known, never as zero."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_args

from wakeful.engine.insight.health import Evidence, Word, health
from wakeful.engine.insight.wording import trigger_in_words
from wakeful.engine.ops.shapes import View
from wakeful.engine.roster import Member, path_of
from wakeful.store import effects, tasks
from wakeful.store.reader import Reader
from wakeful.store.schedules import Schedule
from wakeful.store.tasks import Tally

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

State = Literal["ok", "failed", "not_derivable", "no_ledger", "no_activity"]


class LastActivity(View):
    state: State
    at: datetime | None = None
    why: str | None = None


class OpenItems(View):
    state: State
    count: int | None = None
    why: str | None = None


class GridRow(View):
    name: str
    purpose: str
    wakes: list[str]
    """Each trigger in words."""
    health: Word
    health_why: str
    last_activity: LastActivity
    open_items: OpenItems
    open_signoffs: int
    next_at: datetime | None


def rows(engine: "Engine", reader: Reader) -> list[GridRow]:
    now, problem, roster = engine.clock(), engine.problem(), engine.roster
    tallies, cards = tasks.tallies(reader), effects.open_signoff_counts(reader)
    slots = {schedule.name: schedule.next_at for schedule in reader.rows(Schedule)}
    found = []
    for member in roster.by_name():
        evidence = Evidence(
            now=now,
            wired=member.declared.wired,
            paused=member.name in roster.paused
            or bool(member.subscribers and all(roster.is_paused(member.name, each) for each in member.subscribers)),
            engine_problem=problem,
            next_at=min(
                filter(None, (slots.get(path_of(member.name, each)) for each in member.subscribers)), default=None
            ),
            tally=tallies.get(member.name, Tally()),
            open_signoffs=cards.get(member.name, 0),
        )
        found.append(_row(member, evidence))
    return sorted(found, key=lambda row: get_args(Word).index(row.health))


def _row(member: Member, evidence: Evidence) -> GridRow:
    word, why = health(evidence)
    if not evidence.wired:
        last_activity = LastActivity(state="no_ledger", why="An unwired agent has no runs of its own.")
        open_items = OpenItems(state="not_derivable", why="An unwired agent has no tasks to count.")
    else:
        at = evidence.tally.active_at
        last_activity = (
            LastActivity(state="ok", at=at) if at else LastActivity(state="no_activity", why="It has not run yet.")
        )
        open_items = OpenItems(state="ok", count=evidence.tally.unfinished)
    return GridRow(
        name=member.name,
        purpose=member.declared.purpose,
        wakes=[trigger_in_words(each.trigger) for each in member.subscribers.values()],
        health=word,
        health_why=why,
        last_activity=last_activity,
        open_items=open_items,
        open_signoffs=evidence.open_signoffs,
        next_at=evidence.next_at,
    )
