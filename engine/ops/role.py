"""Ops on roles."""

from pydantic import Field

from wakeful.engine.declarations.values import Permission, Prose
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.refusals import Conflict, no_such
from wakeful.engine.team.people import Team, actor_of
from wakeful.engine.team.roles import built_in
from wakeful.store.people import Role


class NewRole(ByName):
    about: Prose = ""
    """What it is for."""
    permissions: list[Permission] = Field([], max_length=1000)
    """With none, it still names who sees a limited agent, or decides a queue's cards."""


class RoleView(View):
    name: str
    about: str
    permissions: list[str]
    built_in: bool
    people: int
    """How many have it."""


@op("role/put", scope="name")
def put(call: Writing, args: NewRole) -> RoleView:
    """Make a role from the caller's own permissions, or replace one. Those who have it follow at once."""
    call.caller.require_to_grant(args.permissions)
    _delete_row(call, args.name)
    team, role = call.engine.service(Team), call.commit.add(Role(**dict(args)))
    call.commit.keep(team.own_roles, role.name, role)
    return _view(team, role)


@op("role/list")
def list_roles(call: Reading, listing: Listing) -> Page[RoleView]:
    """The built-in roles, and then the owner's own."""
    team = call.engine.service(Team)
    roles = [*built_in().values(), *sorted(team.own_roles.copy().values(), key=lambda each: each.name)]
    return page_of_views(call.reader, [_view(team, each) for each in roles], RoleView, listing)


@op("role/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a role that no person or group has."""
    team = call.engine.service(Team)
    if args.name not in team.roles:
        raise no_such("role", args.name, team.own_roles)
    holders = [name for among in (team.people, team.groups) for name in among if args.name in among[name].roles]
    if holders and args.name in team.own_roles:
        raise Conflict(f'{holders[0]} still has the role "{args.name}". Take it from every person and group first.')
    _delete_row(call, args.name)
    call.commit.keep(team.own_roles, args.name, None)
    return Empty()


def _delete_row(call: Writing, name: str) -> None:
    if name in built_in():
        raise Conflict(f'The role "{name}" is built in, and cannot be changed. Make one with another name.')
    team = call.engine.service(Team)
    if old := call.commit.get(Role, name):
        call.caller.require_to_grant(old.permissions)
        team.require_to_change(call.caller, *_holders(team, name))
        call.commit.delete(old)


def _holders(team: Team, name: str) -> list[str]:
    return [actor_of(each.email) for each in team.people.copy().values() if name in team.roles_of(each)]


def _view(team: Team, role: Role) -> RoleView:
    return RoleView.of(vars(role) | {"built_in": role.name in built_in(), "people": len(_holders(team, role.name))})
