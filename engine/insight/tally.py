"""What one node counts of its own work, and what it tells the operator's log."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from wakeful.engine.commit import Commit
from wakeful.engine.insight.nodes import is_silent
from wakeful.engine.service import Service
from wakeful.store.events import Event
from wakeful.store.nodes import Node

_SECONDS_BETWEEN_LOOKS = 1
_WARNINGS = ("task.failed", "run.interrupted", "effect.unknown")
_WARNINGS_A_MINUTE = 10

log = logging.getLogger(__name__)


class Tally(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.lifecycle: Counter[str] = Counter()
        """The engine's own events since this node started, by topic."""
        self.arrivals: Counter[str] = Counter()
        """The others, by their topic's first token. Users choose the rest, so it could be anything."""
        self._warnings: Counter[tuple[str, str | None]] = Counter()
        """This minute's, by topic and agent, so that one agent's flood hides no other's trouble."""
        self._minute_began = commit.now

    def tick(self, commit: Commit) -> None:
        if abs(commit.now - self._minute_began) >= timedelta(minutes=1):
            commit.after_commit.append(partial(self._begin_a_minute, commit.now))

    def hear(self, commit: Commit, events: Sequence[Event]) -> None:
        commit.after_commit.append(partial(self._count, events))

    async def run(self) -> None:
        nodes, was_unwell = self.engine.lease.nodes, False
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            before, nodes = nodes, self.engine.lease.nodes
            self._tell_of_nodes(before, nodes)
            problem = self.engine.problem()
            if problem and not was_unwell:
                log.error("This node is unwell. %s", problem)
            elif was_unwell and not problem:
                log.info("This node is well again.")
            was_unwell = bool(problem)

    def _count(self, events: Sequence[Event]) -> None:
        debugging = log.isEnabledFor(logging.DEBUG)
        for event in events:
            if event.source != "engine":
                self.arrivals[event.topic.partition(".")[0]] += 1
                continue
            self.lifecycle[event.topic] += 1
            if event.topic in _WARNINGS and self._may_warn_of(event):
                _tell(logging.WARNING, event)
            elif debugging:
                _tell(logging.DEBUG, event)

    def _may_warn_of(self, event: Event) -> bool:
        self._warnings[event.topic, event.agent] += 1
        return self._warnings[event.topic, event.agent] <= _WARNINGS_A_MINUTE

    def _begin_a_minute(self, now: datetime) -> None:
        for (topic, agent), count in self._warnings.items():
            if (more := count - _WARNINGS_A_MINUTE) > 0:
                log.warning(
                    "%d more in the last minute. Activity has each.", more, extra={"topic": topic, "agent": agent}
                )
        self._warnings.clear()
        self._minute_began = now

    def _tell_of_nodes(self, before: Mapping[str, Node], nodes: Mapping[str, Node]) -> None:
        own = nodes.get(self.engine.node.key, self.engine.node)
        for gone in (before[key] for key in before.keys() - nodes.keys()):
            if is_silent(gone, own.seen_at):
                log.warning("A node has been given up for dead. Others take its tasks.", extra={"peer": gone.name})
            else:
                log.info("A node has left.", extra={"peer": gone.name})
        for new in (nodes[key] for key in nodes.keys() - before.keys()):
            log.info("A node has joined, on release %s.", new.version, extra={"peer": new.name})


def _tell(level: int, event: Event) -> None:
    fields = {name: getattr(event, name) for name in ("topic", "agent", "subscriber", "run", "step")}
    log.log(level, "%s", event.detail or event.topic, extra=fields | {"task": event.task and str(event.task)})
