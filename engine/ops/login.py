"""Ops on sign-ins to the console."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from wakeful.engine.credentials import BEARERS, is_expired
from wakeful.engine.declarations.base import Declared
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Empty, Listing, Nothing, Page, View, page_of_views
from wakeful.engine.refusals import no_such
from wakeful.engine.team.people import Team
from wakeful.engine.team.signins import LINK_LASTS
from wakeful.store.credentials import Credential

_ID_LENGTH = 16


class SignInLink(View):
    url: str
    """It signs one browser in, within a day."""


class LoginView(View):
    id: str
    actor: str
    kind: Literal["session", "link", "invitation", "owner"]
    """A `session` is a browser that is signed in, and `owner` is a home's owner.token. The others are unused."""
    browser: str | None
    """What it said that it was, or where the owner.token is."""
    created_at: datetime
    expires_at: datetime | None
    used_at: datetime | None


class WhichLogin(Declared):
    id: str | None = Field(None, max_length=100)
    """From `login/list`. Default: all of the caller's own, but no owner.token."""


@op("login/create")
def create(call: Writing, args: Nothing) -> SignInLink:
    """Make a one-time link that signs a browser in to the console, as the caller."""
    code, _ = call.engine.credentials.issue(call.commit, "link", call.caller.actor, LINK_LASTS, call.caller.actor)
    return SignInLink(url=f"{call.engine.settings.url}/signin?code={code}")


@op("login/list")
def list_logins(call: Reading, listing: Listing) -> Page[LoginView]:
    """The caller's sign-ins and unused links; or everyone's, for a caller that holds `person/list`."""
    last_use = call.engine.credentials.last_use
    views = [LoginView.of(vars(each) | {"id": _id(each), "used_at": last_use(each)}) for each in _seen(call)]
    return page_of_views(call.reader, views, LoginView, listing)


@op("login/revoke")
def revoke(call: Writing, args: WhichLogin) -> Empty:
    """End one sign-in or link, or all of the caller's. To end another's, the caller needs `person/put`."""
    credentials, caller = call.engine.credentials, call.caller
    if args.id is None:
        credentials.revoke(call.commit, lambda each: each.kind not in BEARERS and each.actor == caller.actor)
        return Empty()
    if not (login := next((each for each in _seen(call) if _id(each) == args.id), None)):
        raise no_such("sign-in", args.id)
    if login.actor != caller.actor:
        caller.require("person/put")
        key = credentials.keys.get(login.actor)
        call.engine.service(Team).require_to_change(caller, (key and key.person) or login.actor)
    if login.kind == "owner":
        credentials.end_owner_token(call.commit, login.hash)
    else:
        credentials.revoke(call.commit, lambda each: each is login)
    return Empty()


def _seen(call: Reading | Writing) -> list[Credential]:
    now, everyones = call.engine.clock(), call.caller.holds("person/list")
    live = (each for each in call.engine.credentials.all() if each.kind != "key" and not is_expired(each, now))
    return [each for each in live if everyones or each.actor == call.caller.actor]


def _id(login: Credential) -> str:
    return login.hash[:_ID_LENGTH]
