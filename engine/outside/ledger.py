"""The effect ledger: what is on record about each send, and what may be concluded from it."""

from typing import TYPE_CHECKING, Any
from uuid import uuid4

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.base import Declared
from wakeful.engine.ops.registry import named
from wakeful.engine.outside.senders.base import SENDERS, Sender
from wakeful.store.effects import Effect
from wakeful.store.rows import digest
from wakeful.store.tasks import Once

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine
    from wakeful.engine.work.steps import Step


def effect_for(commit: Commit, step: "Step", request: Declared) -> Effect:
    """The step's effect, put on record if this is the first time."""
    run = step.run
    if known := run.effects.get(step.name):
        effect = commit.need(Effect, known.id)
    else:
        effect = Effect(
            agent=run.task.agent,
            task=run.task.id,
            step=step.name,
            op=step.op,
            by_model=step.by_model,
            request=request.document(),
            idempotency_key=new_key(),
            status="ready",
            created_at=commit.now,
        )
        commit.add(effect)
    commit.keep(run.effects, step.name, effect)
    return effect


def sender_of(engine: "Engine", agent: Agent, effect: Effect) -> Sender[Any]:
    request = named(effect.op).input.parse(effect.request)
    return SENDERS[effect.op](engine, agent, request)


def new_key() -> str:
    return str(uuid4())


def claim_once(commit: Commit, effect: Effect, place: str, once: str) -> Effect:
    """The effect that holds a `once` key: this one, unless another has gone out or may yet."""
    key = digest("effect", place, once)
    used = commit.get(Once, key) or commit.add(Once(key=key, holder=effect.id))
    holder = commit.need(Effect, used.holder)
    if holder.superseded or holder.status in ("rejected", "cancelled"):
        used.holder = effect.id
    return commit.need(Effect, used.holder)


def in_doubt(effect: Effect) -> bool:
    return effect.status in ("sending", "unknown")


def may_have_arrived(effect: Effect) -> bool:
    return in_doubt(effect) or effect.status in ("sent", "failed")


def call_off(effect: Effect) -> None:
    if effect.status in ("waiting", "ready"):
        effect.status = "cancelled"
