"""Webhooks as a source: verify, store, and only then answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from wakeful.engine import faults, journal
from wakeful.engine.commit import Commit
from wakeful.engine.refusals import Conflict, Refusal, Unauthenticated, no_such
from wakeful.engine.routing.topics import as_token
from wakeful.engine.service import Offered, Service
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes import SCHEMES
from wakeful.store.events import Event
from wakeful.store.ingresses import Ingress
from wakeful.store.rows import digest
from wakeful.store.transaction import Key

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

# Anyone can cause a refusal, so only so many are written down.
_REFUSALS_A_MINUTE = 20


@dataclass
class OpenIngress:
    saved: Ingress
    secret: str | None = field(repr=False)
    recent_refusals: list[datetime] = field(default_factory=list)

    async def accept(self, engine: "Engine", delivery: Delivery) -> Event:
        name, scheme = self.saved.name, SCHEMES[self.saved.scheme]
        if self.secret is None:
            raise Unauthenticated(f'The ingress "{name}" has no secret yet, so nothing can be verified.')
        scheme.verify(delivery, self.secret, engine.clock())
        body = scheme.read(delivery)
        kind = [as_token(word) for word in scheme.kind(delivery, body.data) if word and isinstance(word, str)]
        delivery_id = scheme.delivery_id(delivery, body.data)
        key = digest("hook", name, delivery_id) if delivery_id else None
        topic, source = ".".join(["hook", name, *(kind or ["received"])]), f"ingress:{name}"
        faults.reach("delivery.verified_but_not_stored")
        store = partial(journal.publish, topic=topic, body=body, source=source, actor=source, key=key)
        event = await (engine.write(store, Key(Event, key, "key")) if key else engine.write(store))
        faults.reach("delivery.stored_but_not_answered")
        return event

    async def note_refusal(self, engine: "Engine", refusal: Refusal) -> None:
        now, name = engine.clock(), self.saved.name
        self.recent_refusals = [each for each in self.recent_refusals if now - each < timedelta(minutes=1)]
        if len(self.recent_refusals) < _REFUSALS_A_MINUTE:
            self.recent_refusals.append(now)
            body = journal.Body.of({"ingress": name, "status": refusal.status, "why": refusal.message})
            source, detail = f"ingress:{name}", f"Answered {refusal.status}. {refusal.message}"
            await engine.write(
                lambda commit: journal.note(
                    commit, f"ingress.{name}.refused", body, source=source, actor=source, title=name, detail=detail
                )
            )


class Ingresses(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._vault = vault = self.engine.vault
        self.by_name = {
            saved.name: OpenIngress(
                saved, vault.open(saved.sealed_secret, _label(saved.name)) if saved.sealed_secret else None
            )
            for saved in commit.rows(Ingress)
        }

    def topics(self) -> Iterator[Offered]:
        for name, ingress in self.by_name.copy().items():
            for kind, description in SCHEMES[ingress.saved.scheme].kinds.items():
                yield Offered(f"hook.{name}.{kind}", description)

    def named(self, name: str) -> OpenIngress:
        if ingress := self.by_name.get(name):
            return ingress
        raise no_such("ingress", name)

    def create(self, commit: Commit, name: str, scheme: str, secret: str | None) -> OpenIngress:
        if name in self.by_name:
            raise Conflict(f'There is already an ingress "{name}". Delete it first, or choose another name.')
        sealed = self._vault.seal(secret, _label(name)) if secret else None
        saved = commit.add(Ingress(name=name, scheme=scheme, sealed_secret=sealed, created_at=commit.now))
        commit.keep(self.by_name, name, ingress := OpenIngress(saved, secret))
        return ingress

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(Ingress, self.named(name).saved.name))
        commit.keep(self.by_name, name, None)


def _label(name: str) -> str:
    return f"ingress/{name}"
