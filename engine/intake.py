"""Letting in what a known sender brings, within its limits, and telling the operator what was turned away."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from typing import TypeVar

from wakeful.engine import backlogs, journal
from wakeful.engine.allowances import Rate, Unanswered, Uploads
from wakeful.engine.commit import Commit
from wakeful.engine.refusals import TooMany
from wakeful.engine.service import Service
from wakeful.store.errors import StoreUnavailable
from wakeful.store.losses import Loss
from wakeful.store.tasks import Once
from wakeful.store.transaction import Key

V = TypeVar("V")

REFUSED = "server.refused"

_LOSS_SHOWN_FOR = timedelta(minutes=10)


class Intake(Service):
    """A sender is an ingress, once a delivery is verified, or a caller. Only the doors' loop lets requests in."""

    mirrors = (Loss,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.uploads = Uploads(self.engine.settings.max_body)
        self.losses: dict[str, Loss] = {}
        """By topic, the latest delivery that was lately turned away. Many senders never try again."""
        self._unsaved_losses: dict[str, str] = {}
        """They wait for a tick, since a flood must not write and a database that is away cannot."""
        self._unanswered = Unanswered()
        self._rates: dict[str, Rate] = {}
        self._refused: dict[str, tuple[int, str]] = {}
        """How many of each sender's requests were turned away since the start, and why the last was."""
        self._told: dict[str, int] = {}

    def load(self, commit: Commit) -> None:
        self.losses = {each.topic: each for each in commit.rows(Loss)}

    @asynccontextmanager
    async def calling(self, caller: str, read_body: Callable[[], Awaitable[bytes]]) -> AsyncIterator[bytes]:
        """The body of a call that is within its caller's limits. It counts against them until the block ends."""
        try:
            if too_fast := self._take(caller, 1, self.engine.clock()):
                raise too_fast
            self._unanswered.hold(caller, len(body := await read_body()))
            try:
                yield body
            finally:
                self._unanswered.release(caller, len(body))
        except (TooMany, StoreUnavailable) as refusal:
            self._tally(caller, refusal)
            raise

    async def deliver(
        self, source: str, size: int, news: Sequence[backlogs.News], store: Callable[[Commit], V], now: datetime
    ) -> V:
        """Store a verified delivery. One that is stored already passes, whatever the rate and the backlog."""
        too_fast = self._take(source, len(news), now)
        keys = [Key(Once, key) for _, _, key in news if key]

        def admit(commit: Commit) -> V:
            if too_fast and not all(backlogs.is_stored(commit, key) for _, _, key in news):
                raise too_fast
            backlogs.require_room(commit, news, source, source)
            return store(commit)

        try:
            if too_fast and len(keys) < len(news):
                raise too_fast
            self._unanswered.hold(source, size)
            try:
                return await self.engine.write(admit, *keys)
            finally:
                self._unanswered.release(source, size)
        except (TooMany, StoreUnavailable) as refusal:
            self.count_as_lost(source, news, refusal)
            raise

    def count_as_lost(self, source: str, news: Sequence[backlogs.News], refusal: Exception) -> None:
        self._tally(source, refusal)
        why = f"Deliveries were turned away, and their sender may not send them again. {refusal}"
        self._unsaved_losses |= {topic: why for topic, _, _ in news}

    def tick(self, commit: Commit) -> None:
        for sender, (total, why) in self._refused.copy().items():
            if count := total - self._told.get(sender, 0):
                commit.keep(self._told, sender, total)
                body = journal.Body.of({"sender": sender, "count": count, "why": why})
                detail = f"{count:,} turned away. {why}"
                journal.publish(commit, REFUSED, body, source="engine", actor="engine", title=sender, detail=detail)
        self._save_losses(commit)

    def _save_losses(self, commit: Commit) -> None:
        fresh = self._unsaved_losses.copy()
        old = {topic for topic, loss in self.losses.items() if commit.now - loss.time > _LOSS_SHOWN_FOR} - fresh.keys()
        commit.load(Key(Loss, topic) for topic in (*fresh, *old))
        for topic, why in fresh.items():
            loss = commit.get(Loss, topic) or commit.add(Loss(topic=topic, time=commit.now, why=why))
            loss.time, loss.why = commit.now, why
            commit.keep(self.losses, topic, loss)
            commit.keep(self._unsaved_losses, topic, None)
        for topic in old:
            commit.delete(commit.need(Loss, topic))
            commit.keep(self.losses, topic, None)

    def _take(self, sender: str, count: int, now: datetime) -> TooMany | None:
        if not (rate := self._rates.get(sender)):
            rate = self._rates[sender] = Rate(self.engine.settings.max_rate, now)
        return rate.take(count, now)

    def _tally(self, sender: str, refusal: Exception) -> None:
        total, _ = self._refused.get(sender, (0, ""))
        self._refused[sender] = total + 1, str(refusal)
