"""Ops on mailboxes. None gives a password back."""

import asyncio

from wakeful.engine.declarations.mailbox import Mailbox
from wakeful.engine.declarations.values import SecretText
from wakeful.engine.ops.lookout import LookoutView, described
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, Tested, page_of_views
from wakeful.engine.permissions import ALLOW_HOST
from wakeful.engine.refusals import Invalid, Problem
from wakeful.engine.sources.lookouts import Lookouts, OpenLookout
from wakeful.engine.sources.mail.collecting import password_of
from wakeful.engine.sources.mail.imap import Session
from wakeful.engine.work.outcomes import Failed


class NewMailbox(Mailbox):
    password: SecretText | None = None
    """Leave it out to keep the saved one, for the same server and user."""


class MailboxView(LookoutView):
    host: str
    user: str
    folder: str
    left_out: int
    """How many automatic replies and bounces made no event."""


@op("mailbox/put", scope="name")
def put(call: Writing, args: NewMailbox) -> MailboxView:
    """Save a mailbox, or replace the one of that name. Its topic is `mail.NAME.received`."""
    return _view(call, call.engine.service(Lookouts).put(call.commit, *_admit(call, args)))


@op("mailbox/test", scope="name")
def test(call: Working, args: NewMailbox) -> Tested:
    """Sign in and open the folder, as `mailbox/put` with the same input would. Nothing is saved or read."""
    tested = asyncio.run(_try(*_admit(call, args)))
    return call.write(lambda writing: tested)


@op("mailbox/list")
def list_mailboxes(call: Reading, listing: Listing) -> Page[MailboxView]:
    """Every mailbox, with its state, last success and last error."""
    views = [_view(call, each) for each in call.engine.service(Lookouts).every(Mailbox)]
    return page_of_views(call.reader, views, MailboxView, listing)


@op("mailbox/look", scope="name")
def look(call: Working, args: ByName) -> MailboxView:
    """Look for mail now, and answer when the look is over. Its `state` says how it went."""
    lookout = call.engine.service(Lookouts).look_now(Mailbox, args.name)
    return call.write(lambda writing: _view(writing, lookout))


@op("mailbox/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a mailbox and its password. Its events stay, and so does the mail."""
    call.engine.service(Lookouts).delete(call.commit, Mailbox, args.name)
    return Empty()


def _admit(call: Writing | Working, args: NewMailbox) -> tuple[Mailbox, str]:
    """The mailbox and its password, apart, if the caller may connect to it."""
    call.caller.require(f"{ALLOW_HOST}:{args.host}")
    mailbox = Mailbox.parse({name: value for name, value in args.document().items() if name != "password"})
    if args.password:
        return mailbox, args.password.get_secret_value()
    old = call.engine.service(Lookouts).find(Mailbox, args.name)
    if old and isinstance(old.declared, Mailbox) and old.declared.account == mailbox.account:
        return mailbox, password_of(call.engine.vault, old.saved)
    why = "The server, user or security has changed, so give it again." if old else "This is required."
    raise Invalid.of(Problem("password", why))


async def _try(mailbox: Mailbox, password: str) -> Tested:
    try:
        async with Session(mailbox, password, asyncio.to_thread).opened() as session:
            return Tested(ok=True, why=f"Signed in. Messages in {mailbox.folder}: {session.messages:,}.")
    except Failed as failure:
        return Tested(ok=False, why=failure.why)


def _view(call: Reading | Writing, lookout: OpenLookout) -> MailboxView:
    return MailboxView.of(dict(lookout.declared) | described(lookout, call.engine.clock()))
