"""Ops on the provider's groups: everyone in an invited one may sign in."""

from datetime import datetime

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Empty, Listing, Page, View, page_of_views
from wakeful.engine.refusals import no_such
from wakeful.engine.team.people import Team, actor_of
from wakeful.store.people import InvitedGroup


class WhichGroup(Declared):
    name: str = Field(max_length=256, pattern=r"^[^\x00-\x1f]+$")
    """Exactly as the provider's groups claim spells it."""


class NewGroup(WhichGroup):
    roles: list[Name] = Field(min_length=1, max_length=100)
    """What its members are given, as `role/list` names them."""


class GroupView(View):
    name: str
    roles: list[str]
    updated_at: datetime


@op("group/put", scope="name")
def put(call: Writing, args: NewGroup) -> GroupView:
    """Invite everyone in one of the provider's groups, with some of the caller's own roles."""
    team = call.engine.service(Team)
    team.require_to_give(call.caller, args.roles)
    _delete_row(call, args.name)
    group = call.commit.add(InvitedGroup(name=args.name, roles=sorted(set(args.roles)), updated_at=call.commit.now))
    call.commit.keep(team.groups, group.name, group)
    return GroupView.of(group)


@op("group/list")
def list_groups(call: Reading, listing: Listing) -> Page[GroupView]:
    """Every invited group."""
    groups = sorted(call.engine.service(Team).groups.copy().values(), key=lambda each: each.updated_at)[::-1]
    return page_of_views(call.reader, [GroupView.of(each) for each in groups], GroupView, listing)


@op("group/delete", scope="name")
def delete(call: Writing, args: WhichGroup) -> Empty:
    """Take back a group's invitation. Its people lose its roles at once."""
    team = call.engine.service(Team)
    if args.name not in team.groups:
        raise no_such("group", args.name, team.groups)
    _delete_row(call, args.name)
    call.commit.keep(team.groups, args.name, None)
    return Empty()


def _delete_row(call: Writing, name: str) -> None:
    """If the caller may change the group, and so everyone in it."""
    team = call.engine.service(Team)
    team.require_to_change(call.caller, *(actor_of(each.email) for each in team.people.values() if name in each.groups))
    if old := call.commit.get(InvitedGroup, name):
        team.require_to_give(call.caller, old.roles)
        call.commit.delete(old)
