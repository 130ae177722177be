"""Webhooks as a source: each ingress, its secrets, and the events that a delivery becomes."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pydantic import TypeAdapter

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.refusals import Conflict, Invalid, Problem, Refusal, Unauthenticated, no_such
from wakeful.engine.routing.topics import LONGEST, as_token
from wakeful.engine.service import Offered, Service
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes import SCHEMES
from wakeful.engine.sources.schemes.base import Contents, Message, Scheme
from wakeful.store.events import Event
from wakeful.store.ingresses import Ingress, refusal_topic, source_of
from wakeful.store.rows import digest

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

# Anyone can cause a refusal, so only so many are written down.
_REFUSALS_A_MINUTE = 20
REFUSALS_IN_A_ROW = 5
"""Fewer say nothing of the sender, since any stranger can cause one."""
# Each costs a forged delivery another pass over its body.
_MOST_RETIRING = 3
_RETIRING = TypeAdapter(dict[str, datetime])
# So that in a flood a delivery writes only its event.
_ACCEPTED_AT_PRECISION = timedelta(seconds=1)


class Arrival(NamedTuple):
    """An event that is ready to be stored."""

    topic: str
    body: journal.Body
    key: str | None


@dataclass(frozen=True)
class OpenIngress:
    saved: Ingress
    secret: str | None = field(repr=False)
    retiring: dict[str, datetime] = field(default_factory=dict, repr=False)
    noted: deque[datetime] = field(default_factory=partial(deque, maxlen=_REFUSALS_A_MINUTE))
    """When this node wrote down its latest refusals."""

    @property
    def scheme(self) -> Scheme:
        return SCHEMES[self.saved.scheme]

    def still_passing(self, now: datetime) -> dict[str, datetime]:
        return {secret: until for secret, until in self.retiring.items() if now < until}

    def open(self, delivery: Delivery, now: datetime) -> Contents:
        """What the delivery holds, if its sender has a secret that passes."""
        if self.secret is None:
            raise Unauthenticated(f'The ingress "{self.saved.name}" has no secret yet, so nothing can be verified.')
        scheme = self.scheme
        try:
            scheme.verify(delivery, self.secret, now)
        except Unauthenticated:
            if not self._passes_with_a_retiring_secret(delivery, now):
                raise
        return scheme.unpack(delivery)

    def arrival(self, message: Message) -> Arrival:
        name = self.saved.name
        kind = [as_token(word) for word in message.kind if word and isinstance(word, str)]
        topic = ".".join(["hook", name, *(kind or ["received"])])
        if len(topic) > LONGEST:
            topic = topic[: LONGEST + 1].rpartition(".")[0]
        key = digest("hook", name, message.id) if message.id and isinstance(message.id, str) else None
        return Arrival(topic, message.body, key)

    def store(self, arrivals: Sequence[Arrival], commit: Commit, actor: str | None = None) -> list[Event]:
        """With an actor it is a test, which says nothing of the sender."""
        source = source_of(self.saved.name)
        if actor is None:
            commit.engine.service(Ingresses).accepted(commit, self.saved.name)
        return [
            journal.publish(commit, topic, body, source=source, actor=actor or source, key=key)
            for topic, body, key in arrivals
        ]

    async def note_refusal(self, engine: "Engine", refusal: Refusal) -> None:
        now = engine.clock()
        if len(self.noted) < _REFUSALS_A_MINUTE or now - self.noted[0] >= timedelta(minutes=1):
            self.noted.append(now)
            await engine.write(partial(engine.service(Ingresses).refused, self.saved.name, refusal))

    def _passes_with_a_retiring_secret(self, delivery: Delivery, now: datetime) -> bool:
        for secret in self.still_passing(now):
            with suppress(Unauthenticated):
                self.scheme.verify(delivery, secret, now)
                return True
        return False


class Ingresses(Service):
    mirrors = (Ingress,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name: dict[str, OpenIngress] = {}

    def load(self, commit: Commit) -> None:
        self.by_name = {saved.name: self._unseal(saved) for saved in commit.rows(Ingress)}

    def topics(self) -> Iterator[Offered]:
        for name, ingress in self.by_name.copy().items():
            for kind, description in ingress.scheme.kinds.items():
                yield Offered(f"hook.{name}.{kind}", description)

    def named(self, name: str) -> OpenIngress:
        if ingress := self.by_name.get(name):
            return ingress
        raise no_such("ingress", name)

    def create(self, commit: Commit, name: str, scheme: str, secret: str | None) -> OpenIngress:
        if name in self.by_name:
            raise Conflict(f'There is already an ingress "{name}". Delete it first, or choose another name.')
        sealed = self._seal(name, scheme, secret) if secret else None
        saved = commit.add(Ingress(name=name, scheme=scheme, sealed_secret=sealed, created_at=commit.now))
        commit.keep(self.by_name, name, ingress := OpenIngress(saved, secret))
        return ingress

    def rotate(self, commit: Commit, name: str, secret: str, overlap: timedelta | None) -> OpenIngress:
        """Every earlier secret that passes goes on passing for at most the overlap, so a mistyped one loses nothing."""
        before = self.named(name)
        sealed, end = self._seal(name, before.saved.scheme, secret), commit.now + (overlap or timedelta())
        earlier = before.still_passing(commit.now) | ({before.secret: end} if before.secret else {})
        retiring = {old: min(until, end) for old, until in earlier.items() if overlap and old != secret}
        if len(retiring) > _MOST_RETIRING:
            raise Conflict(
                f"{_MOST_RETIRING} earlier secrets still pass. Wait for one to end, or rotate with no overlap."
            )
        saved = commit.need(Ingress, name)
        saved.sealed_secret = sealed
        saved.sealed_retiring = self.engine.vault.seal(
            _RETIRING.dump_json(retiring).decode(), _label(name, "/retiring")
        )
        commit.keep(self.by_name, name, ingress := replace(before, saved=saved, secret=secret, retiring=retiring))
        return ingress

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(Ingress, self.named(name).saved.name))
        commit.keep(self.by_name, name, None)

    def accepted(self, commit: Commit, name: str) -> None:
        if not (ingress := self.by_name.get(name)):
            return
        last = ingress.saved.accepted_at
        if ingress.saved.refused_in_a_row or not last or commit.now - last >= _ACCEPTED_AT_PRECISION:
            saved = self._to_change(commit, name)
            saved.accepted_at, saved.refused_in_a_row = commit.now, 0

    def refused(self, name: str, refusal: Refusal, commit: Commit) -> None:
        source, detail = source_of(name), f"Answered {refusal.status}. {refusal.message}"
        body = journal.Body.of({"ingress": name, "status": refusal.status, "why": refusal.message})
        note = journal.note(commit, refusal_topic(name), body, source=source, actor=source, title=name, detail=detail)
        if name in self.by_name:
            saved = self._to_change(commit, name)
            saved.refused_at, saved.refusal = note.time, note.detail
            saved.refused_in_a_row += 1

    def _to_change(self, commit: Commit, name: str) -> Ingress:
        saved = commit.need(Ingress, name)
        commit.keep(self.by_name, name, replace(self.by_name[name], saved=saved))
        return saved

    def _seal(self, name: str, scheme: str, secret: str) -> bytes:
        if why := SCHEMES[scheme].unfit(secret):
            raise Invalid.of(Problem("secret", why))
        return self.engine.vault.seal(secret, _label(name))

    def _unseal(self, saved: Ingress) -> OpenIngress:
        vault, name = self.engine.vault, saved.name
        secret = vault.open(saved.sealed_secret, _label(name)) if saved.sealed_secret else None
        retiring = vault.open(saved.sealed_retiring, _label(name, "/retiring")) if saved.sealed_retiring else "{}"
        ingress = OpenIngress(saved, secret, _RETIRING.validate_json(retiring))
        return replace(ingress, noted=self.by_name[name].noted) if name in self.by_name else ingress


def _label(name: str, part: str = "") -> str:
    return f"ingress/{name}{part}"
