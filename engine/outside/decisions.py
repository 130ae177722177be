"""Acting on what a person says of a card. A card is decided once."""

from typing import Any, Literal

from wakeful.engine import documents
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.base import Declared
from wakeful.engine.json_schemas import Conformer
from wakeful.engine.ops.registry import named
from wakeful.engine.outside import ledger, signoffs
from wakeful.engine.outside.senders.base import SENDERS
from wakeful.engine.refusals import Conflict, Invalid, Problem, Refusal, no_such
from wakeful.engine.work import lifecycle
from wakeful.store import tasks
from wakeful.store.effects import Effect, Signoff, SignoffKind, SignoffStatus
from wakeful.store.tasks import Task

Settlement = Literal["arrived", "resend", "abandon"]

_HOW_TO_DECIDE: dict[SignoffKind, str] = {
    "effect": "signoff/approve or signoff/reject",
    "question": "signoff/answer or signoff/reject",
    "unknown": "signoff/settle",
}
_SETTLED: dict[Settlement, str] = {
    "arrived": "It had arrived.",
    "resend": "It is to be sent again.",
    "abandon": "Abandoned.",
}


def approve(commit: Commit, card_id: int, actor: str, edit: dict[str, Any], reason: str | None) -> Signoff:
    card = _undecided(commit, card_id, "effect")
    effect, request = commit.need(Effect, card.effect), _checked(commit, card, edit).document()
    edited = [name for name in edit if documents.dump(request.get(name)) != documents.dump(card.request.get(name))]
    if edited:
        card.draft, card.request, effect.edited = card.request, request, edited
        # A receiver refuses other content under a key that it has seen.
        effect.request, effect.idempotency_key, effect.first_sent_at = request, ledger.new_key(), None
    effect.status, effect.approver = "ready", actor
    detail = f"Approved{f' with {_listed(edited)} edited' if edited else ''}."
    return _decide(commit, card, "approved", actor, reason, detail)


def reject(commit: Commit, card_id: int, actor: str, reason: str | None) -> Signoff:
    card = _undecided(commit, card_id, "effect", "question")
    if card.effect:
        commit.need(Effect, card.effect).status = "rejected"
    return _decide(commit, card, "rejected", actor, reason, "Rejected.")


def answer(commit: Commit, card_id: int, actor: str, value: Any) -> Signoff:
    card = _undecided(commit, card_id, "question")
    Conformer(card.request.get("schema") or {}, "the question").require(value, "value")
    card.value = value
    return _decide(commit, card, "answered", actor, None, "Answered.")


def settle(commit: Commit, card_id: int, actor: str, outcome: Settlement, reason: str | None) -> Signoff:
    card = _undecided(commit, card_id, "unknown")
    card.outcome, effect = outcome, commit.need(Effect, card.effect)
    if outcome == "arrived":
        effect.status, effect.outcome = "sent", f"{actor} confirmed that it arrived."
    elif outcome == "resend":
        effect.status, effect.approver = "ready", actor
    else:
        effect.abandoned = True
    for step in tasks.steps_of(commit, [card.task]):
        if step.name == card.step:
            step.failures, step.due_at = 0, None
    commit.need(Task, card.task).failures = 0
    return _decide(commit, card, "settled", actor, reason, _SETTLED[outcome])


def _undecided(commit: Commit, card_id: int, *kinds: SignoffKind) -> Signoff:
    card = commit.get(Signoff, card_id)
    if card is None:
        raise no_such("sign-off", str(card_id))
    if card.status != "open":
        raise Conflict(f"Sign-off {card.id} is already decided: it was {card.status} by {card.decided_by}.")
    if card.kind not in kinds:
        raise Conflict(f'Sign-off {card.id} is of the kind "{card.kind}". Use {_HOW_TO_DECIDE[card.kind]}.')
    return card


def _checked(commit: Commit, card: Signoff, edit: dict[str, Any]) -> Declared:
    """The request with its edits, held to the same rules as the agent's own."""
    op, member = named(card.op), commit.engine.roster.member(card.agent)
    try:
        request = op.input.parse({name: value for name, value in (card.request | edit).items() if value is not None})
    except Invalid as invalid:
        raise Invalid.of(*(Problem(f"edit.{at}".rstrip("."), why) for at, why in invalid.problems)) from None
    sender = SENDERS[card.op](commit.engine, member.declared, request)
    try:
        op.accept(member.caller, request.document())
        sender.clear()
    except Refusal as refusal:
        raise Invalid(f"This cannot be sent to {sender.place}. {refusal.message}") from None
    return request


def _decide(
    commit: Commit, card: Signoff, status: SignoffStatus, actor: str, reason: str | None, detail: str
) -> Signoff:
    card.status, card.reason, card.decided_at, card.decided_by = status, reason, commit.now, actor
    signoffs.tell(commit, card, "signoff.resolved", f"{detail} {reason or ''}".strip(), actor)
    task = commit.need(Task, card.task)
    if not card.by_model and (why := signoffs.refusal_in(card)):
        lifecycle.call_off(commit, task, why, actor)
    else:
        lifecycle.nudge(commit, task)
    return card


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
