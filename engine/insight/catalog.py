"""The topic catalog: what the engine makes, what sources offer, what was declared, and what has been seen."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal, NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.insight.builtin_topics import BUILT_IN
from wakeful.engine.json_schemas import Conformer
from wakeful.engine.refusals import no_such
from wakeful.engine.roster import pattern_of
from wakeful.engine.routing.topics import TopicIndex, overlap
from wakeful.engine.service import Offered, Service
from wakeful.store import expired, topics
from wakeful.store.events import end_of_log
from wakeful.store.reader import Reader
from wakeful.store.sight import Sight
from wakeful.store.topics import Topic, Volume

Origin = Literal["built-in", "source", "declared", "learnt"]

_MOST_SIGHTS = 16


@dataclass
class Entry:
    offered: Offered
    origin: Origin
    volume: Volume | None = None


class _Tally(NamedTuple):
    """The log as far as one line, in one sight."""

    sight: Sight | None
    deleted: int
    """The rows that retention had deleted by then."""
    line: int
    volumes: dict[str, Volume]


class Catalog(Service):
    mirrors = (Topic,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._tallies: list[_Tally] = []
        """Replaced whole, never changed, so the writer waits for no reader: at worst a stretch is counted again."""

    def load(self, commit: Commit) -> None:
        self._declared = {topic.name: topic for topic in commit.rows(Topic)}

    def declare(self, commit: Commit, name: str, description: str, schema: dict[str, Any] | None) -> None:
        topic = commit.get(Topic, name) or commit.add(Topic(name=name, description=description, json_schema=schema))
        topic.description, topic.json_schema = description, schema
        commit.keep(self._declared, name, topic)

    def undeclare(self, commit: Commit, name: str) -> None:
        if name not in self._declared:
            raise no_such("declared topic", name, self._declared)
        commit.delete(commit.need(Topic, name))
        commit.keep(self._declared, name, None)

    def hold_to_schema(self, topic: str, data: Any) -> None:
        if (declared := self._declared.get(topic)) and declared.json_schema:
            Conformer(declared.json_schema, topic).require(data)

    def entries(self, reader: Reader) -> dict[str, Entry]:
        """By topic. A source may offer a pattern, whose volume is that of all the topics it matches."""
        entries = {entry.offered.topic: entry for entry in self._offered(reader.sight.hidden if reader.sight else ())}
        offers: TopicIndex[str] = TopicIndex()
        for pattern in entries:
            offers.add(pattern, pattern)
        for topic, volume in self._seen(reader).items():
            patterns = list(offers.matching(topic))
            if topic not in entries:
                like = entries[patterns[0]] if patterns else Entry(Offered(topic, "Seen in the log."), "learnt")
                entries[topic] = Entry(like.offered._replace(topic=topic), like.origin, volume)
            for pattern in patterns:
                entries[pattern].volume = _sum(entries[pattern].volume, volume)
        return dict(sorted(entries.items()))

    def doubts(self, reader: Reader, patterns: set[str]) -> dict[str, str]:
        """For each pattern that matches no known topic, a warning with the nearest names."""
        known = [entry.offered.topic for entry in self._offered()]
        if any(not _matches_any(pattern, known) for pattern in patterns):
            known += self._seen(reader)
        found = {}
        for position, pattern in enumerate(sorted(each for each in patterns if not _matches_any(each, known))):
            # Looking for near names is slow, and after a few nobody reads them.
            near = get_close_matches(pattern, sorted(set(known)), 3) if position < 20 else []
            hint = f" The nearest are {', '.join(near)}." if near else ""
            found[pattern] = f"No known topic matches {pattern}, so it may never wake.{hint}"
        return found

    def _offered(self, hidden: Collection[str] = ()) -> Iterator[Entry]:
        engine = self.engine
        yield from (Entry(each, "built-in") for each in BUILT_IN)
        for service in engine.services.values():
            yield from (Entry(each, "source") for each in service.topics())
        for member in engine.roster.by_name():
            for each in member.subscribers.values():
                if each.trigger.on_the_clock and member.name not in hidden:
                    yield Entry(
                        Offered(pattern_of(member.name, each), f"A slot of {member.name}'s {each.name}."), "source"
                    )
        for topic in self._declared.copy().values():
            yield Entry(Offered(topic.name, topic.description, topic.json_schema), "declared")

    def _seen(self, reader: Reader) -> dict[str, Volume]:
        """Each topic's volume. Only what is new in the log is counted each time, until some of the old expires."""
        sight, line = reader.sight, end_of_log(reader.unnarrowed())
        fresh = _Tally(sight, deleted := expired.policy(reader).deleted, 0, {})
        kept = next((each for each in self._tallies if (each.sight, each.deleted) == (sight, deleted)), fresh)
        if line <= kept.line:
            return kept.volumes
        news = topics.volumes(reader, kept.line, line)
        seen = kept.volumes | {topic: _sum(kept.volumes.get(topic), more) for topic, more in news.items()}
        keep = partial(self._keep, _Tally(sight, deleted, line, seen))
        if isinstance(reader, Commit):  # Its own events may yet be rolled back.
            reader.after_commit.append(keep)
        else:
            keep()
        return seen

    def _keep(self, tally: _Tally) -> None:
        self._tallies = [tally, *(each for each in self._tallies if each.sight != tally.sight)][:_MOST_SIGHTS]


def _matches_any(pattern: str, known: list[str]) -> bool:
    first = pattern.partition(".")[0]
    return any(overlap(pattern, each) for each in known if first in ("*", ">") or each.startswith(first))


def _sum(one: Volume | None, other: Volume) -> Volume:
    return (
        Volume(one.events + other.events, max(one.last, other.last), max(one.last_at, other.last_at)) if one else other
    )
