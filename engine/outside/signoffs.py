"""Sign-offs: asking a person, and acting on the answer. A card is decided once."""

from collections.abc import Sequence
from typing import Any, Literal

from wakeful.engine import documents, journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.outside import door, hosts, ledger
from wakeful.engine.refusals import Conflict, Invalid, Problem, Refusal, no_such
from wakeful.engine.work import lifecycle, steps
from wakeful.engine.work.outcomes import NeedsSignoff
from wakeful.store import effects
from wakeful.store.effects import Effect, Signoff, SignoffKind, SignoffStatus
from wakeful.store.tasks import Task

Settlement = Literal["arrived", "resend", "abandon"]

_HOW_TO_DECIDE: dict[SignoffKind, str] = {"effect": "signoff/approve or signoff/reject", "unknown": "signoff/settle"}


def ask_to_send(commit: Commit, task: Task, effect: Effect, need: NeedsSignoff) -> None:
    effect.status = "waiting"
    _open(commit, task, effect, "effect", need.why)
    lifecycle.block(commit, task, "signoff", "Waiting for a person to approve.")


def ask_what_happened(commit: Commit, task: Task, doubtful: Sequence[Effect], why: str) -> None:
    for effect in doubtful:
        _open(commit, task, effect, "unknown", f"{why} The request may or may not have arrived.")
    lifecycle.block(commit, task, "signoff", "Waiting for a person to say whether the request arrived.")


def approve(commit: Commit, card_id: int, actor: str, edit: dict[str, Any], reason: str | None) -> Signoff:
    card, task, effect = _undecided(commit, card_id, "effect")
    request = _checked(commit, card, edit)
    edited = [
        name for name in edit if documents.dump(request.document().get(name)) != documents.dump(card.request.get(name))
    ]
    if edited:
        card.draft, card.request = card.request, request.document()
        # A receiver refuses other content under a key that it has seen.
        effect.request, effect.idempotency_key, effect.first_sent_at = card.request, ledger.new_key(), None
    effect.status, effect.approver = "ready", actor
    _decide(commit, card, "approved", actor, reason, f"Approved{f' with {_listed(edited)} edited' if edited else ''}.")
    _go_on(commit, task)
    return card


def reject(commit: Commit, card_id: int, actor: str, reason: str | None) -> Signoff:
    card, task, effect = _undecided(commit, card_id, "effect")
    effect.status = "rejected"
    _decide(commit, card, "rejected", actor, reason, "Rejected.")
    lifecycle.cancel(commit, [task], f"Rejected by {actor}{f': {reason}' if reason else '.'}", actor)
    return card


def settle(commit: Commit, card_id: int, actor: str, outcome: Settlement, reason: str | None) -> Signoff:
    card, task, effect = _undecided(commit, card_id, "unknown")
    card.outcome = outcome
    match outcome:
        case "arrived":
            _decide(commit, card, "settled", actor, reason, "It had arrived.")
            effect.status, effect.outcome = "sent", f"{actor} confirmed that it arrived."
            steps.save(commit, task, effect.step, effect.op, door.Reply())
            _go_on(commit, task)
        case "resend":
            _decide(commit, card, "settled", actor, reason, "It is to be sent again.")
            effect.status, effect.approver, task.failures = "ready", actor, 0
            _go_on(commit, task)
        case "abandon":
            _decide(commit, card, "settled", actor, reason, "Abandoned.")
            lifecycle.cancel(commit, [task], f"Abandoned by {actor}, not knowing whether it arrived.", actor)
    return card


def _open(commit: Commit, task: Task, effect: Effect, kind: SignoffKind, why: str) -> None:
    card = Signoff(
        kind=kind,
        agent=task.agent,
        task=task.id,
        effect=effect.id,
        title=task.title,
        why=why,
        request=effect.request,
        created_at=commit.now,
    )
    question = "May it send" if kind == "effect" else "Did this arrive:"
    _tell(commit, commit.add(card), "signoff.created", f"{question} {card.request['method']} {card.request['url']}?")


def _undecided(commit: Commit, card_id: int, kind: SignoffKind) -> tuple[Signoff, Task, Effect]:
    card = commit.get(Signoff, card_id)
    if card is None:
        raise no_such("sign-off", str(card_id))
    if card.status != "open":
        raise Conflict(f"Sign-off {card.id} is already decided: it was {card.status} by {card.decided_by}.")
    if card.kind != kind:
        raise Conflict(f'Sign-off {card.id} is of the kind "{card.kind}". Use {_HOW_TO_DECIDE[card.kind]}.')
    return card, commit.need(Task, card.task), commit.need(Effect, card.effect)


def _checked(commit: Commit, card: Signoff, edit: dict[str, Any]) -> HttpRequest:
    """The request with its edits, held to the same rules as the agent's own."""
    try:
        request = HttpRequest.parse({name: value for name, value in (card.request | edit).items() if value is not None})
    except Invalid as invalid:
        raise Invalid.of(*(Problem(f"edit.{at}".rstrip("."), why) for at, why in invalid.problems)) from None
    try:
        door.clear(commit.engine.roster.member(card.agent).declared, request, commit.engine.secrets)
    except Refusal as refusal:
        raise Invalid(f"This cannot be sent to {hosts.host_of(request.address)}. {refusal.message}") from None
    return request


def _decide(commit: Commit, card: Signoff, status: SignoffStatus, actor: str, reason: str | None, detail: str) -> None:
    card.status, card.reason, card.decided_at, card.decided_by = status, reason, commit.now, actor
    _tell(commit, card, "signoff.resolved", f"{detail} {reason or ''}".strip(), actor)


def _tell(commit: Commit, card: Signoff, topic: str, detail: str, actor: str | None = None) -> None:
    event = journal.tell(commit, commit.need(Task, card.task), topic, detail)
    event.actor = actor or event.actor
    data = event.data | {"signoff": str(card.id), "kind": card.kind, "status": card.status}
    event.data, event.body, event.size = journal.Body.of(data)


def _go_on(commit: Commit, task: Task) -> None:
    if not effects.open_signoffs(commit, [task.id]):
        lifecycle.make_ready(commit, task)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
