"""A receiver that asks an agent to come back later is spared that agent's other sends too."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from wakeful.engine.commit import Commit
from wakeful.engine.outside.senders.base import Sender
from wakeful.engine.service import Service
from wakeful.engine.work.outcomes import Waiting
from wakeful.store.paces import Rest

_GAP = timedelta(milliseconds=50)
"""Between those that were held back, so that they do not all return at once."""


class Rests(Service):
    mirrors = (Rest,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._held: Counter[str] = Counter()

    def load(self, commit: Commit) -> None:
        self._until = {each.key: each.until for each in commit.rows(Rest, Rest.c.until > commit.now)}

    def begin(self, commit: Commit, sender: Sender[Any], length: timedelta) -> None:
        key, until = _key(sender), commit.now + length
        rest = commit.get(Rest, key) or commit.add(Rest(key=key, until=until))
        rest.until = max(rest.until, until)
        commit.keep(self._until, key, rest.until)

    def wait_of(self, sender: Sender[Any], now: datetime) -> Waiting | None:
        if not self._until or not (until := self._until.get(key := _key(sender))):
            return None
        if until <= now:
            self._held.pop(key, None)
            return None
        self._held[key] += 1
        why = f"{sender.place} has asked for no requests until {until.isoformat(timespec='seconds')}."
        return Waiting("rate", why, until + _GAP * (self._held[key] - 1))


def _key(sender: Sender[Any]) -> str:
    return f"{sender.agent.name} {sender.place}"
