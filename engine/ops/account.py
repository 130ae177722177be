"""Ops on service accounts: permissions and secrets that agents run as."""

from datetime import datetime

from pydantic import Field

from wakeful.engine.declarations.values import Name, Permission, Prose
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.permissions import USE_SECRET, Caller
from wakeful.engine.refusals import Conflict, no_such
from wakeful.store.accounts import Account


class NewAccount(ByName):
    about: Prose = ""
    """What it is for."""
    permissions: list[Permission] = Field([], max_length=1000)
    """The ops that its agents and keys may call."""
    secrets: list[Name] = Field([], max_length=1000)
    """The secrets that its agents' requests may name."""
    roles: list[Name] = Field([], max_length=100)
    """They give it sight of agents that are limited to them, and their questions; no permissions."""


class AccountView(View):
    name: str
    about: str
    permissions: list[str]
    secrets: list[str]
    roles: list[str]
    agents: list[str]
    """Those that run as it."""
    updated_at: datetime


@op("account/put", scope="name")
def put(call: Writing, args: NewAccount) -> AccountView:
    """Make a service account, or replace the one of that name. Agents that run as it follow at once."""
    account = call.commit.get(Account, args.name)
    _require_to_hold(call.caller, args)
    if account:
        _require_to_hold(call.caller, account)
    account = account or call.commit.add(Account(**dict(args), updated_at=call.commit.now))
    for name, value in [*args, ("updated_at", call.commit.now)]:
        setattr(account, name, value)
    call.engine.roster.put_account(call.commit, args.name, account)
    return _view(call, account)


@op("account/list")
def list_accounts(call: Reading, listing: Listing) -> Page[AccountView]:
    """Every service account."""
    accounts = sorted(call.engine.roster.accounts.copy().values(), key=lambda each: each.updated_at, reverse=True)
    return page_of_views(call.reader, [_view(call, each) for each in accounts], AccountView, listing)


@op("account/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a service account that no agent runs as, and revoke its keys."""
    roster = call.engine.roster
    if not (account := call.commit.get(Account, args.name)):
        raise no_such("account", args.name, roster.accounts)
    _require_to_hold(call.caller, account)
    if any(member.declared.run_as == args.name for member in roster.by_name()):
        raise Conflict(f'Agents still run as "{args.name}". Change their `run_as` first.')
    call.commit.delete(account)
    call.engine.credentials.revoke(call.commit, lambda each: each.account == args.name)
    roster.put_account(call.commit, args.name, None)
    return Empty()


def _require_to_hold(caller: Caller, account: Account | NewAccount) -> None:
    caller.require_to_grant(
        [*account.permissions, *(f"{USE_SECRET}:{each}" for each in account.secrets)], account.roles
    )


def _view(call: Reading | Writing, account: Account) -> AccountView:
    agents = [each.name for each in call.engine.roster.seen_by(call.caller) if each.declared.run_as == account.name]
    return AccountView.of(vars(account) | {"agents": agents})
