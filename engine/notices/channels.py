"""The channels, and when each is told. A channel has a cursor into the log, so news needs no queue of its own."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial

from wakeful.engine import journal
from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.channel import Channel
from wakeful.engine.notices import delivery
from wakeful.engine.notices.delivery import Undelivered
from wakeful.engine.notices.digest import TOPICS, Digest, Message
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import no_such
from wakeful.engine.service import Service
from wakeful.store import channels
from wakeful.store.channels import SavedChannel
from wakeful.store.errors import StoreUnavailable
from wakeful.store.events import Event, end_of_log
from wakeful.store.sight import Sight

GATHERING = timedelta(seconds=3)
BETWEEN_MESSAGES = timedelta(minutes=1)

_MOST_DOUBLINGS = 5
_MESSAGES_AT_ONCE = 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenChannel:
    saved: SavedChannel
    declared: Channel
    url: str = field(repr=False)

    @cached_property
    def listener(self) -> Caller:
        """It sees what a person with its roles would."""
        return Caller(f"channel:{self.declared.name}", (), roles=frozenset(self.declared.roles))

    @cached_property
    def topics(self) -> list[str]:
        return [topic for topic, kind in TOPICS.items() if kind in self.declared.hears]

    def is_due(self, now: datetime) -> bool:
        return self.saved.due_at is not None and self.saved.due_at <= now


class Channels(Service):
    """Telling a channel is a chore."""

    mirrors = (SavedChannel,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name: dict[str, OpenChannel] = {}
        self._telling: set[str] = set()
        # Its own, so that a service that hangs cannot take the threads that tasks need.
        self._threads = ThreadPoolExecutor(_MESSAGES_AT_ONCE, "wakeful-notice")

    def load(self, commit: Commit) -> None:
        rows = commit.rows(SavedChannel)
        for name in self.by_name.keys() - {each.name for each in rows}:
            self._forget(commit, name)
        for saved in rows:
            self._open(commit, saved)
            self._set_due(commit, saved, saved.due_at)

    def named(self, name: str) -> OpenChannel:
        if found := self.by_name.get(name):
            return found
        raise no_such("channel", name, self.by_name.copy())

    def put(self, commit: Commit, declared: Channel, url: str, service: str) -> OpenChannel:
        """Save it. What it had yet to hear, it still hears."""
        name, old = declared.name, self.by_name.get(declared.name)
        saved = commit.get(SavedChannel, name) or commit.add(SavedChannel(name=name))
        saved.declaration, saved.service, saved.saved_at = declared.document(), service, commit.now
        saved.sealed_url = self.engine.vault.seal(url, _label(name))
        self._open(commit, saved)
        if old and old.url != url:
            saved.last_told_at = saved.last_success_at = saved.last_error = saved.last_error_at = None
            self._end_backoff(commit, saved)
        return self.by_name[name]

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(SavedChannel, self.named(name).saved.name))
        self._forget(commit, name)

    def hear(self, commit: Commit, events: Sequence[Event]) -> None:
        if not self.by_name or not (news := [event for event in events if event.topic in TOPICS]):
            return
        for name, channel in self.by_name.copy().items():
            if not channel.saved.due_at and (
                first := next((each for each in news if each.topic in channel.topics), None)
            ):
                saved = self._row(commit, name)
                saved.cursor = first.id - 1
                self._set_due(commit, saved, _next_turn(saved, commit.now))

    def tick(self, commit: Commit) -> None:
        if self.engine.service(Restored).unresumed:
            return
        for name, channel in self.by_name.items():
            if channel.is_due(commit.now) and self.engine.chores.claim(commit, _label(name)):
                commit.after_commit.append(partial(self.engine.spawn, [partial(self._tell, name)]))

    async def deliver_now(self, channel: OpenChannel, message: Message) -> Undelivered | None:
        """Send a message out of turn, and keep how it fared."""
        undelivered = await self._deliver(channel, message)
        with suppress(StoreUnavailable):
            await self.engine.write(partial(self.note_delivery, channel.declared.name, channel.url, undelivered))
        return undelivered

    async def _deliver(self, channel: OpenChannel, message: Message) -> Undelivered | None:
        return await asyncio.get_running_loop().run_in_executor(self._threads, delivery.deliver, channel.url, message)

    def note_delivery(self, name: str, url: str, undelivered: Undelivered | None, commit: Commit) -> None:
        """Keep how a message fared, unless the channel has since been deleted or pointed elsewhere."""
        if not self._is_still(name, url):
            return
        saved = self._row(commit, name)
        if undelivered:
            if not saved.failures or saved.last_error != undelivered.why:
                _note_failure(commit, name, undelivered.why)
            saved.last_error, saved.last_error_at, saved.failures = undelivered.why, commit.now, saved.failures + 1
        else:
            saved.last_success_at = commit.now
            self._end_backoff(commit, saved)

    async def _tell(self, name: str) -> None:
        channel = self.by_name.get(name)
        if name in self._telling or not (channel and channel.is_due(self.engine.clock())):
            return
        self._telling.add(name)
        try:
            # A store that cannot be written says so itself, and the next tick tries again.
            with suppress(StoreUnavailable):
                await self.engine.insist(partial(self._end_turn, name, await self._attempt(channel)))
        finally:
            self._telling.discard(name)

    async def _attempt(self, channel: OpenChannel) -> Callable[[Commit], None]:
        """Send the news, if there is any. Gives the command that records how it went."""
        try:
            message, upto = await asyncio.get_running_loop().run_in_executor(self._threads, self._write, channel)
            if message and not await self.engine.write(partial(self._is_ours_to_tell, channel)):
                return lambda _: None
            undelivered = await self._deliver(channel, message) if message else None
        except StoreUnavailable:
            raise
        except Exception as error:  # The channel must not look fine.
            log.exception("The channel %s could not be told", channel.declared.name)
            why = f"Its message could not be made ({type(error).__name__}). The server's log has more."
            return partial(self._try_later, channel, Undelivered("not_taken", why))
        if undelivered:
            return partial(self._try_later, channel, undelivered)
        return partial(self._move_on, channel, upto, message is not None)

    def _write(self, channel: OpenChannel) -> tuple[Message | None, int]:
        sight = Sight(self.engine.roster.hidden_from(channel.listener), None, {})
        with self.engine.store.reading(sight) as reader:
            digest = Digest(reader, channel.declared, channel.saved.cursor, self.engine.settings.url)
            return digest.message(), end_of_log(reader.unnarrowed())

    def _is_ours(self, name: str) -> bool:
        return self.engine.chores.holds(_label(name))

    def _is_ours_to_tell(self, channel: OpenChannel, commit: Commit) -> bool:
        """A node that was frozen may have lost the chore, and even have it back after another has told the news."""
        saved = commit.get(SavedChannel, channel.declared.name)
        return saved is not None and saved.cursor == channel.saved.cursor and self._is_ours(saved.name)

    def _end_turn(self, name: str, record: Callable[[Commit], None], commit: Commit) -> None:
        if self._is_ours(name):
            record(commit)
            self.engine.chores.release(commit, _label(name))

    def _move_on(self, channel: OpenChannel, upto: int, told: bool, commit: Commit) -> None:
        if self._is_still(name := channel.declared.name, channel.url):
            saved = self._row(commit, name)
            saved.cursor = max(saved.cursor, upto)
            if told:
                saved.last_told_at, saved.last_success_at, saved.failures = commit.now, commit.now, 0
            has_more = channels.any_since(commit, saved.cursor, self.by_name[name].topics)
            self._set_due(commit, saved, _next_turn(saved, commit.now) if has_more else None)

    def _try_later(self, channel: OpenChannel, undelivered: Undelivered, commit: Commit) -> None:
        if self._is_still(name := channel.declared.name, channel.url):
            self.note_delivery(name, channel.url, undelivered, commit)
            saved = self._row(commit, name)
            self._set_due(commit, saved, commit.now + BETWEEN_MESSAGES * 2 ** min(saved.failures - 1, _MOST_DOUBLINGS))

    def _end_backoff(self, commit: Commit, saved: SavedChannel) -> None:
        if saved.failures:
            saved.failures = 0
            self._set_due(commit, saved, saved.due_at and _next_turn(saved, commit.now))

    def _is_still(self, name: str, url: str) -> bool:
        return name in self.by_name and self.by_name[name].url == url

    def _open(self, commit: Commit, saved: SavedChannel) -> None:
        url = self.engine.vault.open(saved.sealed_url, _label(saved.name))
        self.engine.masks.keep(commit, f"channel {saved.name}", [url])
        commit.keep(self.by_name, saved.name, OpenChannel(saved, Channel.parse(saved.declaration), url))

    def _forget(self, commit: Commit, name: str) -> None:
        commit.keep(self.by_name, name, None)
        self.engine.masks.keep(commit, f"channel {name}", [])

    def _row(self, commit: Commit, name: str) -> SavedChannel:
        """The channel's row, to change."""
        saved = commit.need(SavedChannel, name)
        commit.keep(self.by_name, name, replace(self.by_name[name], saved=saved))
        return saved

    def _set_due(self, commit: Commit, saved: SavedChannel, moment: datetime | None) -> None:
        saved.due_at = moment
        if moment:
            commit.after_commit.append(partial(self.engine.alarms.ring_at, _label(saved.name), moment))


def _next_turn(saved: SavedChannel, now: datetime) -> datetime:
    return max(now + GATHERING, saved.last_told_at + BETWEEN_MESSAGES if saved.last_told_at else now)


def _note_failure(commit: Commit, name: str, why: str) -> None:
    body, who = journal.Body.of({"channel": name, "why": why}), _label(name)
    journal.note(commit, f"channel.{name}.failed", body, source=who, actor=who, title=name, detail=why)


def _label(name: str) -> str:
    return f"channel:{name}"
