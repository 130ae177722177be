"""Putting cards before a person. The step that asked takes the answer when its task next runs."""

from typing import TYPE_CHECKING, Any

from wakeful.engine import desks, journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.question import Question
from wakeful.engine.outside.senders.base import Sender
from wakeful.engine.permissions import actor_of
from wakeful.engine.work.outcomes import Failed, Waiting
from wakeful.store.effects import Effect, Signoff, SignoffKind
from wakeful.store.tasks import Task

if TYPE_CHECKING:
    from wakeful.engine.work.steps import Step


def ask_to_send(commit: Commit, task: Task, effect: Effect, sender: Sender[Any], why: str) -> None:
    effect.status = "waiting"
    _open(commit, task, "effect", why, f"May it send {sender.summary}?", **_about(effect))


def ask_what_happened(commit: Commit, task: Task, effect: Effect, sender: Sender[Any], why: str) -> None:
    why = f"{why} The request may or may not have arrived.".strip()
    _open(commit, task, "unknown", why, f"Did this arrive: {sender.summary}?", **_about(effect))


async def put_question(step: "Step", question: Question) -> None:
    """Take a step that a person answers. Its result is `{value, by}`."""
    if card := step.run.cards.get(step.name):
        raise_if_refused(card)
        if card.status == "answered":
            return await step.finish({"value": card.value, "by": card.decided_by})

    def ask(commit: Commit, task: Task) -> None:
        asking = {"step": step.name, "op": step.op, "by_model": step.by_model, "request": question.document()}
        card = _open(commit, task, "question", "The agent cannot go on without an answer.", question.text, **asking)
        desks.post(commit, task.agent, actor_of(task.agent), question.text, task.thread, task=task, signoff=card.id)

    raise Waiting("question", "Waiting for a person to answer.", arrange=ask)


def raise_if_refused(card: Signoff) -> None:
    """Only a model hears of a refusal. Any other task was cancelled by it, and asks afresh if it is tried again."""
    if card.by_model and (why := refusal_in(card)):
        raise Failed(why)


def refusal_in(card: Signoff) -> str | None:
    if card.status == "rejected":
        return f"Rejected by {card.decided_by}{f': {card.reason}' if card.reason else '.'}"
    if card.status == "returned":
        return f"Not sent. {card.decided_by} asks for changes, and will then look again: {card.reason}"
    if card.status == "expired":
        return "Its sign-off expired before anyone decided it."
    if card.outcome == "abandon":
        return f"Abandoned by {card.decided_by}, not knowing whether it arrived."
    return None


def tell(commit: Commit, card: Signoff, topic: str, detail: str, actor: str | None = None) -> None:
    event = journal.tell(commit, commit.need(Task, card.task), topic, detail, card.step)
    event.actor = actor or event.actor
    data = event.data | {"signoff": str(card.id), "kind": card.kind, "status": card.status}
    event.data, event.body, event.size = journal.Body.of(data)


def _about(effect: Effect) -> dict[str, Any]:
    return {"effect": effect.id, **{name: getattr(effect, name) for name in ("step", "op", "by_model", "request")}}


def _open(commit: Commit, task: Task, kind: SignoffKind, why: str, asks: str, **about: Any) -> Signoff:
    whose: dict[str, Any] = {"agent": task.agent, "task": task.id, "title": task.title, "thread": task.thread}
    card = commit.add(Signoff(kind=kind, why=why, created_at=commit.now, **whose, **about))
    queue = commit.engine.roster.member(task.agent).queue_of(task.subscriber)
    card.role, card.people = queue.role, queue.people if kind == "effect" else 1
    if kind != "unknown":  # Time does not tell whether a request arrived.
        card.expires_at, card.on_expiry = commit.now + queue.expires, "tell" if card.by_model else queue.on_expiry
    tell(commit, card, "signoff.created", asks[:1000])
    return card
