"""Ops on outboxes. None gives a password back."""

import asyncio
from datetime import datetime
from typing import Any

from wakeful.engine import gains
from wakeful.engine.declarations.email import Outbox, Security
from wakeful.engine.declarations.values import SecretText
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, Tested, View, page_of_views
from wakeful.engine.outside import smtp
from wakeful.engine.outside.outboxes import OpenOutbox, Outboxes
from wakeful.engine.permissions import ALLOW_HOST
from wakeful.engine.refusals import Invalid, Problem


class NewOutbox(Outbox):
    password: SecretText | None = None
    """Leave it out to keep the saved one, for the same server and user."""


class OutboxView(View):
    name: str
    host: str
    security: Security
    user: str | None
    sender: str
    no_signoff: list[str]
    declaration: dict[str, Any]
    saved_at: datetime


@op("outbox/put", scope="name")
def put(call: Writing, args: NewOutbox) -> OutboxView:
    """Save an SMTP account for `email/send`, or replace the one of that name."""
    # Also when the list is as it was: another host would then be sent mail unasked.
    if args.no_signoff:
        call.caller.require_everything("save an outbox that sends with no sign-off")
    outboxes = call.engine.service(Outboxes)
    # A new one too, since an agent may have been given its name already.
    if not (old := outboxes.by_name.get(args.name)) or old.declared.account != args.account:
        _require_to_move(call, args.name)
    return _view(outboxes.put(call.commit, *_admit(call, args)))


@op("outbox/test", scope="name")
def test(call: Working, args: NewOutbox) -> Tested:
    """Sign in and name the sender, as `outbox/put` with the same input would. Nothing is saved or sent."""
    outbox, password = _admit(call, args)
    refusal = asyncio.run(smtp.Session(outbox, password).check())
    why = refusal.why if refusal else f"{outbox.server} is ready for mail from {outbox.sender}. Nothing was sent."
    return call.write(lambda writing: Tested(ok=not refusal, why=why))


@op("outbox/list")
def list_outboxes(call: Reading, listing: Listing) -> Page[OutboxView]:
    """Every outbox, with whom it sends as, and to whom it sends unasked."""
    views = map(_view, call.engine.service(Outboxes).by_name.copy().values())
    return page_of_views(call.reader, sorted(views, key=lambda each: each.saved_at)[::-1], OutboxView, listing)


@op("outbox/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete an outbox and its password. An email that names it fails."""
    _require_to_move(call, args.name)
    call.engine.service(Outboxes).delete(call.commit, args.name)
    return Empty()


def _admit(call: Writing | Working, args: NewOutbox) -> tuple[Outbox, str | None]:
    """The outbox and its password, apart, if the caller may connect to it."""
    call.caller.require(f"{ALLOW_HOST}:{args.host}")
    outbox = Outbox.parse({name: value for name, value in args.document().items() if name != "password"})
    if args.password and not outbox.user:
        raise Invalid.of(Problem("user", "A password needs a user."))
    if args.password or not outbox.user:
        return outbox, args.password.get_secret_value() if args.password else None
    old = call.engine.service(Outboxes).by_name.get(args.name)
    if old and old.declared.account == outbox.account:
        return outbox, old.password
    why = "The server, user or security has changed, so give it again." if old else "This is required with a user."
    raise Invalid.of(Problem("password", why))


def _require_to_move(call: Writing, name: str) -> None:
    senders = (each for each in call.engine.roster.members.values() if each.caller.holds(f"email/send:{name}"))
    gains.require_to_overhear(call.engine, call.caller, senders)


def _view(outbox: OpenOutbox) -> OutboxView:
    declared = outbox.declared
    more = {"security": declared.secured_by, "declaration": declared.document(), "saved_at": outbox.saved_at}
    return OutboxView.of(dict(declared) | more)
