"""Ops on API keys and signing in."""

from datetime import datetime

from pydantic import Field

from wakeful.engine.declarations.values import Name, Permission
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Nothing, Page, View, page_of_views
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Conflict, no_such
from wakeful.store import credentials
from wakeful.store.credentials import Credential

_ACTOR = "key:"


class NewKey(ByName):
    permissions: list[Permission] = Field(max_length=1000)
    """What it may do, such as `["event/publish:app.orders.*", "task/list"]`."""
    roles: list[Name] = Field([], max_length=100)
    """They give it sight of agents that are limited to them, and their cards; no permissions."""


class KeyView(View):
    name: str
    permissions: list[str]
    created_at: datetime


class IssuedKey(View):
    token: str
    """Shown only this once."""


class SignInLink(View):
    url: str
    """It signs one browser in, within a day."""


@op("key/create", scope="name")
def create(call: Writing, args: NewKey) -> IssuedKey:
    """Make an API key that holds some of the caller's own permissions."""
    call.caller.require_to_grant(args.permissions, args.roles)
    holder = Caller(_ACTOR + args.name, tuple(args.permissions), roles=frozenset(args.roles), person=call.caller.person)
    if credentials.held_by(call.commit, holder.actor):
        raise Conflict(f'There is already a key "{args.name}". Revoke it first, or choose another name.')
    return IssuedKey(token=call.engine.credentials.issue(call.commit, "key", holder))


@op("key/list")
def list_keys(call: Reading, listing: Listing) -> Page[KeyView]:
    """Every API key, and never its token."""
    views = [
        KeyView(name=each.actor.removeprefix(_ACTOR), permissions=each.permissions, created_at=each.created_at)
        for each in call.reader.rows(Credential)
        if each.kind == "key"
    ]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.created_at)[::-1], KeyView, listing)


@op("key/revoke", scope="name")
def revoke(call: Writing, args: ByName) -> Empty:
    """End a key, and any sign-in that was made with it."""
    if not (held := credentials.held_by(call.commit, _ACTOR + args.name)):
        raise no_such("key", args.name)
    for credential in held:
        call.engine.credentials.revoke(call.commit, credential)
    return Empty()


@op("login/create")
def create_login(call: Writing, args: Nothing) -> SignInLink:
    """Make a one-time link that signs a browser in to the console, as the caller."""
    code = call.engine.credentials.issue(call.commit, "link", call.caller)
    return SignInLink(url=f"{call.engine.settings.url}/signin?code={code}")


@op("login/revoke")
def revoke_logins(call: Writing, args: Nothing) -> Empty:
    """Sign the caller out of every browser, and end their unused links."""
    for credential in credentials.held_by(call.commit, call.caller.actor):
        if credential.kind != "key":
            call.engine.credentials.revoke(call.commit, credential)
    return Empty()
