"""Refusing new work for an agent that is too far behind, and nothing that another agent wants."""

from collections.abc import Iterator, Sequence

from wakeful.engine.commit import Commit
from wakeful.engine.journal import Body
from wakeful.engine.refusals import TooMany
from wakeful.engine.routing.verdicts import WANTED, judge
from wakeful.engine.work import wakes
from wakeful.store.events import Event
from wakeful.store.tasks import Once

_RETRY_SECONDS = 30

News = tuple[str, Body, str | None]
"""An event that is yet to be stored: its topic, body and key."""


def require_room(commit: Commit, news: Sequence[News], source: str, actor: str) -> None:
    """Refuse events if all the agents that they would wake are behind. A repeat wakes none.

    It comes before any change, so that a refusal does not undo the batch that it is in.
    """
    for topic, _, _ in news:
        for member, _ in commit.engine.roster.listening(topic):
            if _is_behind(commit, member.name):
                return require_one_with_room(commit, set(_woken_by(commit, news, source, actor)))
    return None


def require_one_with_room(commit: Commit, agents: set[str]) -> None:
    if agents and all(_is_behind(commit, agent) for agent in agents):
        # It names no agent, since the sender may not be allowed to know of it.
        raise TooMany(
            f"The agent that this would wake has {commit.engine.settings.max_backlog:,} tasks waiting, which is the"
            " limit that --max-backlog sets.",
            _RETRY_SECONDS,
        )


def is_stored(commit: Commit, key: str | None) -> bool:
    return bool(key and commit.get(Once, key))


def _is_behind(commit: Commit, agent: str) -> bool:
    return commit.engine.dispatcher.backlog(agent) >= commit.engine.settings.max_backlog


def _woken_by(commit: Commit, news: Sequence[News], source: str, actor: str) -> Iterator[str]:
    roster = commit.engine.roster
    for topic, body, key in news:
        event = Event(id=0, time=commit.now, topic=topic, source=source, actor=actor)
        event.data = body.data
        for member, subscriber in () if is_stored(commit, key) else roster.listening(topic):
            wake = wakes.Wake(event, member, subscriber, judge(member.declared, member.caller, subscriber, event))
            is_held_back = roster.is_paused(member.name, subscriber.name) or wakes.duplicate_of(commit, wake)
            if wake.verdict.word in WANTED and not is_held_back:
                yield member.name
