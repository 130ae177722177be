"""The grid: one row an agent. What is not known is shown as not known, never as zero."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_args

from wakeful.engine.insight.health import LOOP_SHOWS_FOR, Evidence, Word, health
from wakeful.engine.insight.wording import wake_in_words
from wakeful.engine.ops.shapes import View
from wakeful.engine.permissions import Caller
from wakeful.engine.roster import EVERYTHING, Member, Roster, path_of
from wakeful.engine.sources.partners.mounts import Mounts
from wakeful.engine.work.causes import LOOP_STOPPED
from wakeful.store import effects, held, tasks, topics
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
    missed: int
    """Events that went by in a pause, and wait to be run or dismissed."""
    next_at: datetime | None


def rows(engine: "Engine", reader: Reader, caller: Caller) -> list[GridRow]:
    now, problem, roster = engine.clock(), engine.problem(), engine.roster
    tallies, cards = tasks.tallies(reader), effects.open_signoff_counts(reader)
    slots = next_wakes(reader, roster)
    loops, missed = topics.latest_by_agent(reader, LOOP_STOPPED, now - LOOP_SHOWS_FOR), held.missed_counts(reader)
    found = []
    for member in roster.seen_by(caller):
        evidence = Evidence(
            now=now,
            wired=member.declared.wired,
            paused=member.name in roster.paused
            or EVERYTHING in roster.paused
            or bool(member.subscribers and all(roster.is_paused(member.name, each) for each in member.subscribers)),
            engine_problem=problem or next(engine.service(Mounts).review(member.declared), None),
            next_at=min(
                filter(None, (slots.get(path_of(member.name, each)) for each in member.subscribers)), default=None
            ),
            tally=tallies.get(member.name, Tally()),
            open_signoffs=cards.get(member.name, 0),
            loop=loops.get(member.name),
        )
        found.append(_row(member, evidence, missed.get(member.name, 0)))
    return sorted(found, key=lambda row: get_args(Word).index(row.health))


def next_wakes(reader: Reader, roster: Roster) -> dict[str, datetime | None]:
    """By `agent/subscriber`: its next slot, or when its open batch is due."""
    batches = (batch for batch in reader.rows(held.Batch) if not roster.is_paused(*batch.name.split("/")))
    return {each.name: each.due_at for each in batches} | {each.name: each.next_at for each in reader.rows(Schedule)}


def _row(member: Member, evidence: Evidence, missed: int) -> GridRow:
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
        wakes=[wake_in_words(each) for each in member.subscribers.values()],
        health=word,
        health_why=why,
        last_activity=last_activity,
        open_items=open_items,
        open_signoffs=evidence.open_signoffs,
        missed=missed,
        next_at=evidence.next_at,
    )
