"""Why an event did or did not wake each subscriber."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.insight import chains, near_misses
from wakeful.engine.ops.shapes import Id, View
from wakeful.engine.permissions import Caller
from wakeful.engine.roster import Member, Roster, path_of, pattern_of
from wakeful.engine.routing import filters
from wakeful.engine.routing.topics import overlap
from wakeful.engine.routing.verdicts import Word, judge
from wakeful.store import agents, causes, expired, tasks
from wakeful.store.events import Event
from wakeful.store.reader import Reader
from wakeful.store.skimming import Skimmer

_MOST_NEAR = 5


class Listener(View):
    agent: str
    subscriber: str
    replays: list[Id]
    """The tasks that it was given for the event afterwards."""


class Explained(Listener):
    version: int
    """The version of the agent that the event met."""
    verdict: Word
    why: str
    unmet: list[str]
    """Each field that failed its condition."""
    task: Id | None
    listens: bool
    """Whether it listens to the topic today, and so can be given a replay."""


class Near(View):
    agent: str
    subscriber: str
    pattern: str
    why: str


class Link(View):
    task: Id
    agent: str
    subscriber: str
    event: Id
    """What woke that task."""


class Explanation(View):
    items: list[Explained]
    """Empty if nothing was subscribed to the topic."""
    near: list[Near]
    """If nothing was, the subscribers whose patterns came closest."""
    newcomers: list[Listener]
    """Subscribers that listen to the topic today, and did not then."""
    causes: list[Link]
    """The tasks that led to the event, oldest first. Empty if it came from outside."""


def explain(reader: Reader, roster: Roster, caller: Caller, event: Event) -> Explanation:
    members = _in_force(reader, roster, event)
    then, today = _listening(members, event.topic), _listening(roster.seen_by(caller), event.topic)
    made, batches = _tasks_of(reader, event.id), causes.batches_joined(reader, event.id)
    items, has_expired = [], event.time < (expired.policy(reader).expired_before or event.time)
    for path, (member, subscriber) in then.items():
        stored = (event.verdicts or {}).get(path)
        verdict, why = stored or judge(member.declared, member.caller, subscriber, event)[:2]
        its_own = _tasks_of(reader, batches[path])[path] if path in batches else made[path]
        task = its_own.pop(0) if its_own and verdict in ("woke", "batched", "error") else None
        if verdict in ("woke", "batched", "error") and not (task or path in batches) and has_expired:
            why += " Its task has expired."
        found = {"agent": member.name, "subscriber": subscriber.name, "version": member.saved.version}
        said = {"verdict": verdict, "why": why}
        unmet = list(_unmet(member, subscriber, event)) if verdict == "filtered" else []
        items.append(
            Explained.of(found | said | {"unmet": unmet, "task": task, "replays": its_own, "listens": path in today})
        )
    return Explanation(
        items=items,
        near=[] if then else _near(members, event.topic),
        newcomers=[
            Listener.of({"agent": member.name, "subscriber": subscriber.name, "replays": made[path]})
            for path, (member, subscriber) in today.items()
            if path not in then
        ],
        causes=[Link.of(dict(part) | {"task": part.id}) for part in chains.up_to(reader, event.id) if part.event],
    )


def _in_force(reader: Reader, roster: Roster, event: Event) -> list[Member]:
    """Reading a declaration takes a while, so only those that have since changed are read again."""
    today, accounts = {each.saved.id: each for each in roster.by_name()}, roster.accounts.copy()
    saved = agents.in_force(reader, event.routing)
    return [today.get(each.id) or Member(each, accounts) for each in saved if each.document is not None]


def _listening(members: Iterable[Member], topic: str) -> dict[str, tuple[Member, Subscriber]]:
    found = {
        path_of(member.name, name): (member, subscriber)
        for member in members
        for name, subscriber in member.listeners.items()
        if overlap(pattern_of(member.name, subscriber), topic)
    }
    return {path: found[path] for path in sorted(found, key=lambda path: path.split("/"))}


def _tasks_of(reader: Reader, event: int) -> dict[str, list[int]]:
    made = defaultdict(list)
    for task in tasks.woken_by(Skimmer(reader), event):
        made[path_of(task.agent, task.subscriber)].append(task.id)
    return made


def _unmet(member: Member, subscriber: Subscriber, event: Event) -> Iterator[str]:
    for path, wanted in subscriber.trigger.where.items():
        if why := filters.mismatch({path: wanted}, event.data, event.before, member.name):
            yield why


def _near(members: Iterable[Member], topic: str) -> list[Near]:
    found = [
        (miss.likeness, Near(agent=member.name, subscriber=name, pattern=pattern, why=miss.why))
        for member in members
        for name, subscriber in member.subscribers.items()
        if (pattern := subscriber.trigger.topic) and (miss := near_misses.miss(pattern, topic))
    ]
    return [near for _, near in sorted(found, key=lambda each: -each[0])[:_MOST_NEAR]]
