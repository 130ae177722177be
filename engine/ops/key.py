"""Ops on API keys."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from wakeful.engine.credentials import KEY, is_expired
from wakeful.engine.declarations.values import Duration, Name, Permission, lasting, spell
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.permissions import USE_ACCOUNT
from wakeful.engine.refusals import Conflict, no_such
from wakeful.engine.team.people import Team

_NEVER = "never"


def _length(given: object) -> object:
    if given is None:
        raise ValueError(f'Give a duration such as 90d, or "{_NEVER}".')
    return None if given == _NEVER else given


def _spelt(length: timedelta | None) -> str:
    return spell(length) if length else _NEVER


Lifetime = Annotated[
    Duration | None,
    BeforeValidator(_length),
    PlainSerializer(_spelt, when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["90d", _NEVER]}),
]


class NewKey(ByName):
    permissions: list[Permission] | None = Field(None, max_length=1000)
    """What it may do, such as `["event/publish:app.orders.*", "task/list"]`. For an account, the default is all."""
    roles: list[Name] = Field([], max_length=100)
    """They give it sight of agents that are limited to them, and their cards; no permissions."""
    account: Name | None = None
    """The service account that it belongs to. Default: it acts for whoever makes it."""
    expires: Lifetime = lasting("365d")
    """A duration, or `never`. A key that is made with another key ends no later than that one."""

    @model_validator(mode="after")
    def _says_what_it_holds(self) -> Self:
        if self.permissions is None and (self.roles or not self.account):
            raise ValueError("List the key's `permissions`, or give only an `account` for it to follow.")
        return self


class KeyView(View):
    name: str
    person: str | None
    account: str | None
    permissions: list[str] | None
    """Null if it has all that its account has."""
    roles: list[str] | None
    parent: str | None
    """The key that it was made with, and ends with."""
    created_at: datetime
    expires_at: datetime | None
    expired: bool
    used_at: datetime | None


class IssuedKey(View):
    token: str
    """Shown only this once."""
    expires_at: datetime | None


@op("key/create", scope="name")
def create(call: Writing, args: NewKey) -> IssuedKey:
    """Make an API key that holds some of the caller's own permissions, for as long as the caller does."""
    credentials, actor = call.engine.credentials, KEY + args.name
    call.caller.require_to_grant(args.permissions or (), args.roles)
    columns = {"permissions": args.permissions, "roles": args.roles, **_holder(call, args)}
    if actor in credentials.keys:
        raise Conflict(f'There is already a key "{args.name}". Revoke it first, or choose another name.')
    token, key = credentials.issue(call.commit, "key", actor, args.expires, call.caller.actor, **columns)
    return IssuedKey(token=token, expires_at=key.expires_at)


@op("key/list")
def list_keys(call: Reading, listing: Listing) -> Page[KeyView]:
    """Every API key, and never its token."""
    credentials, now = call.engine.credentials, call.engine.clock()
    views = [
        KeyView.of(
            vars(key)
            | {"name": key.actor.removeprefix(KEY), "expired": is_expired(key, now)}
            | {"used_at": credentials.last_use(key)}
        )
        for key in credentials.all()
        if key.kind == "key"
    ]
    return page_of_views(call.reader, views, KeyView, listing)


@op("key/revoke", scope="name")
def revoke(call: Writing, args: ByName) -> Empty:
    """End a key, and every key and sign-in that was made with it."""
    if not (key := call.engine.credentials.keys.get(KEY + args.name)):
        raise no_such("key", args.name)
    if key.account and call.caller.actor not in (key.actor, key.parent):
        call.caller.require(f"{USE_ACCOUNT}:{key.account}")
    elif key.person and key.person != call.caller.person:
        call.engine.service(Team).require_to_change(call.caller, key.person)
    call.engine.credentials.revoke(call.commit, lambda each: each is key)
    return Empty()


def _holder(call: Writing, args: NewKey) -> dict[str, Any]:
    """Whose the key is to be."""
    if args.account:
        call.caller.require(f"{USE_ACCOUNT}:{args.account}")
        accounts = call.engine.roster.accounts
        if not (account := accounts.get(args.account)):
            raise no_such("account", args.account, accounts)
        if args.permissions is None:
            call.caller.require_to_grant(account.permissions, account.roles)
        return {"account": args.account}
    if (maker := call.engine.credentials.keys.get(call.caller.actor)) and maker.account:
        return {"account": maker.account}
    return {"person": call.caller.require_person("make a key")}
