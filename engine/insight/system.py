"""How the whole is doing, whichever node is asked: backlog, delay, roles and the store."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_args

from wakeful.engine.insight import grid, nodes
from wakeful.engine.insight.health import Word
from wakeful.engine.insight.nodes import UnheldRole
from wakeful.engine.ops.shapes import View
from wakeful.engine.permissions import Caller
from wakeful.engine.roster import Roster
from wakeful.store import backlog
from wakeful.store.backlog import Unfinished
from wakeful.store.reader import Reader

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

_MOST_AGENTS = 10


class Backlog(View):
    ready: int
    running: int
    blocked: int
    held: int
    """Of the ready tasks, those that a pause holds."""
    delay_seconds: float
    """The age of the oldest task that has never run, and that no pause holds."""


class AgentBacklog(Backlog):
    agent: str


class SystemView(View):
    nodes: int
    backlog: Backlog
    worst: list[AgentBacklog]
    """The ten agents that are furthest behind, of those with unfinished tasks."""
    clock_delay_seconds: float
    """How long ago the oldest slot or batch that has yet to fire was due."""
    health: dict[Word, int]
    """How many agents have each word."""
    unheld_roles: list[UnheldRole]
    """What needs one of these waits until a node with that role starts."""
    database: Literal["duckdb", "postgresql"]
    store_bytes: int


def system(engine: "Engine", reader: Reader, caller: Caller) -> SystemView:
    words = Counter(row.health for row in grid.rows(engine, reader, caller))
    roster, now, live = engine.roster, engine.clock(), engine.lease.nodes.values()
    unfinished, by_agent = backlog.unfinished(reader), defaultdict(list)
    for each in unfinished:
        by_agent[each.agent].append(each)
    agents = [AgentBacklog(agent=name, **vars(_summed(its, roster, now))) for name, its in by_agent.items()]
    agents.sort(key=lambda each: (-each.delay_seconds, -each.ready, -each.running, -each.blocked, each.agent))
    return SystemView(
        nodes=len(live),
        backlog=_summed(unfinished, roster, now),
        worst=agents[:_MOST_AGENTS],
        clock_delay_seconds=_age_of_oldest(list(grid.next_wakes(reader, roster).values()), now),
        health={word: words[word] for word in get_args(Word)},
        unheld_roles=nodes.unheld_roles(reader, roster.seen_by(caller), live),
        database="postgresql" if engine.settings.database_url else "duckdb",
        store_bytes=reader.size().bytes,
    )


def _summed(counts: Sequence[Unfinished], roster: Roster, now: datetime) -> Backlog:
    free = [each for each in counts if not roster.is_paused(each.agent, each.subscriber)]
    ready = sum(each.ready for each in counts)
    return Backlog(
        ready=ready,
        running=sum(each.running for each in counts),
        blocked=sum(each.blocked for each in counts),
        held=ready - sum(each.ready for each in free),
        delay_seconds=_age_of_oldest([each.unstarted_since for each in free], now),
    )


def _age_of_oldest(moments: Sequence[datetime | None], now: datetime) -> float:
    return round((now - min([now, *filter(None, moments)])).total_seconds(), 3)
