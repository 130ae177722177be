"""The effect ledger: what is on record about each send, and what may be concluded from it."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from uuid import uuid4

import httpx

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.base import Declared
from wakeful.engine.outside.hosts import rule_for
from wakeful.store.effects import Effect
from wakeful.store.rows import digest
from wakeful.store.tasks import Once

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run

# Receivers remember an idempotency key for 24 hours.
_KEY_LASTS = timedelta(hours=23)


def effect_for(commit: Commit, run: "Run", step: str, op: str, request: Declared) -> Effect:
    """The step's effect, put on record if this is the first time."""
    if known := run.effects.get(step):
        effect = commit.need(Effect, known.id)
    else:
        effect = Effect(
            agent=run.task.agent,
            task=run.task.id,
            step=step,
            op=op,
            request=request.document(),
            idempotency_key=new_key(),
            status="ready",
            created_at=commit.now,
        )
        commit.add(effect)
    commit.keep(run.effects, step, effect)
    return effect


def effects_of(commit: Commit, run: "Run") -> list[Effect]:
    return [commit.need(Effect, effect.id) for effect in run.effects.values()]


def new_key() -> str:
    return str(uuid4())


def claim_once(commit: Commit, effect: Effect, host: str, once: str) -> Effect:
    """The effect that holds a `once` key: this one, unless another has gone out or may yet."""
    key = digest("effect", host, once)
    used = commit.get(Once, key) or commit.add(Once(key=key, holder=effect.id))
    holder = commit.need(Effect, used.holder)
    if holder.superseded or holder.status in ("rejected", "cancelled"):
        used.holder = effect.id
    return commit.need(Effect, used.holder)


def in_doubt(effect: Effect) -> bool:
    return effect.status in ("sending", "unknown")


def may_have_arrived(effect: Effect) -> bool:
    return in_doubt(effect) or effect.status in ("sent", "failed")


def only_reads(effect: Effect) -> bool:
    return effect.request["method"] in ("GET", "HEAD")


def may_repeat(agent: Agent, effect: Effect, now: datetime) -> bool:
    """Whether sending it again can do no harm, even if it did arrive."""
    if only_reads(effect):
        return True
    rule = rule_for(agent.outside, effect.request["method"], httpx.URL(effect.request["url"]))
    return bool(rule and rule.idempotent and now - (effect.first_sent_at or now) < _KEY_LASTS)
