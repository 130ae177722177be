"""One message out of all that a channel has yet to hear. Its links only open pages."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from wakeful.engine.declarations.channel import Channel, News
from wakeful.engine.insight.health import LAST_TASK_FAILED
from wakeful.engine.insight.watch import BAD, STATUS_CHANGED, WELL
from wakeful.engine.notices import inert
from wakeful.engine.outside.grants import EXPIRED
from wakeful.store import channels
from wakeful.store.channels import CARD_MADE, TASK_FAILED, Tally
from wakeful.store.reader import Reader

TOPICS: dict[str, News] = {
    CARD_MADE: "cards",
    TASK_FAILED: "failures",
    STATUS_CHANGED: "health",
    EXPIRED: "secrets",
}

_EXAMPLES = 3
_NAMED = 5
_LONGEST_TITLE = 80
_LONGEST_DETAIL = 140


class Message(NamedTuple):
    title: str
    body: str


class Digest(NamedTuple):
    reader: Reader
    """Narrowed to the agents that the channel may hear of."""
    channel: Channel
    after: int
    url: str

    def message(self) -> Message | None:
        writers: dict[News, Callable[[], Iterator[Message]]] = {
            "cards": self._cards,
            "failures": self._failures,
            "health": self._health,
            "secrets": self._secrets,
        }
        parts = [part for news, write in writers.items() if news in self.channel.hears for part in write()]
        if len(parts) < 2:
            return next(iter(parts), None)
        return Message("; ".join(part.title for part in parts), "\n\n".join(map("\n".join, parts)))

    def _cards(self) -> Iterator[Message]:
        cards = channels.open_cards(self.reader, self.after, self.channel.cards_for, _EXAMPLES)
        return self._tallied(cards, "{} needs a sign-off", "{:,} new sign-offs", "/signoffs?id=", "/signoffs")

    def _failures(self) -> Iterator[Message]:
        tasks = channels.failed_tasks(self.reader, self.after, _EXAMPLES)
        return self._tallied(tasks, "A task of {} failed", "{:,} tasks failed", "/task?id=", "/tasks")

    def _tallied(self, tally: Tally, one: str, many: str, page_of_one: str, page_of_many: str) -> Iterator[Message]:
        total = sum(tally.by_agent.values())
        if total == 1:
            (only,) = tally.examples
            lines = [inert.line(only.title, _LONGEST_TITLE), inert.line(only.detail or "", _LONGEST_DETAIL)]
            yield Message(one.format(only.agent), "\n".join([*lines, f"{self.url}{page_of_one}{only.id}"]))
        elif total:
            counts = [f"{agent}: {count:,}" for agent, count in tally.by_agent.items()]
            titles = [f"• {inert.line(each.title, _LONGEST_TITLE)}" for each in tally.examples]
            lines = [", ".join(_first(counts, len(counts))), *_first(titles, total), self.url + page_of_many]
            yield Message(many.format(total), "\n".join(lines))

    def _health(self) -> Iterator[Message]:
        changes: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        for event in channels.events_since(self.reader, self.after, STATUS_CHANGED):
            if event.data["status"] in (*BAD, *WELL):
                changes[event.data["agent"]].append(event.data)
        told = [LAST_TASK_FAILED] if "failures" in self.channel.hears else []
        bad = [each[-1] for each in changes.values() if each[-1]["status"] in BAD and each[-1]["why"] not in told]
        # Trouble that came and went between two messages is no news.
        well = [each[-1] for each in changes.values() if each[-1]["status"] in WELL and each[0]["was"] in BAD]
        yield from self._changed(bad, "{agent} is {word}", "{:,} agents are unhealthy")
        yield from self._changed(well, "{agent} has recovered", "{:,} agents have recovered")

    def _changed(self, changes: Sequence[dict[str, Any]], one: str, many: str) -> Iterator[Message]:
        said = [
            (each["agent"], each["status"].replace("_", " "), inert.line(each["why"], _LONGEST_DETAIL))
            for each in changes
        ]
        if len(said) == 1:
            ((agent, word, why),) = said
            yield Message(one.format(agent=agent, word=word), f"{why}\n{self.url}/agent?name={agent}")
        elif said:
            lines = _first([f"• {agent} is {word}" for agent, word, _ in said], len(said))
            yield Message(many.format(len(said)), "\n".join([*lines, f"{self.url}/"]))

    def _secrets(self) -> Iterator[Message]:
        events = channels.events_since(self.reader, self.after, EXPIRED)
        if dead := {each.data["secret"]: each.data["why"] for each in events}:
            lines = _first([f"• {name}: {inert.line(why, _LONGEST_DETAIL)}" for name, why in dead.items()], len(dead))
            title = "A secret has stopped working" if len(dead) == 1 else f"{len(dead):,} secrets have stopped working"
            yield Message(title, "\n".join([*lines, f"{self.url}/connections?tab=Secrets"]))


def _first(lines: list[str], total: int) -> list[str]:
    shown = lines[:_NAMED]
    return [*shown, f"and {total - len(shown):,} more"] if total > len(shown) else shown
