"""Ops on people."""

from datetime import datetime

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Empty, Listing, Page, View, page_of_views
from wakeful.engine.refusals import Conflict
from wakeful.engine.team.people import Email, Team, actor_of
from wakeful.engine.team.provider import Providing
from wakeful.engine.team.signins import INVITATION_LASTS
from wakeful.store.people import Person


class ByEmail(Declared):
    email: Email


class NewPerson(ByEmail):
    roles: list[Name] = Field(min_length=1, max_length=100)
    """As `role/list` names them."""


class NewRoles(ByEmail):
    roles: list[Name] = Field(max_length=100)
    """They replace the roles given by name. Those from groups stay."""


class PersonView(View):
    email: str
    roles: list[str]
    """Those given by name."""
    groups: list[str]
    """The invited groups that the provider says they are in."""
    holds: list[str]
    """Every role that they have now."""
    invited_by: str | None
    created_at: datetime
    signed_in_at: datetime | None


class Invitation(PersonView):
    url: str
    """Send it to them: Wakeful does not. With no provider, it signs them in once, within a week, and is shown once."""


@op("person/invite", scope="email")
def invite(call: Writing, args: NewPerson) -> Invitation:
    """Let someone sign in, with some of the caller's own roles."""
    team = call.engine.service(Team)
    team.require_to_give(call.caller, args.roles)
    if args.email in team.people:
        raise Conflict(f"{args.email} is already on the team. Change their roles, or invite them again.")
    return _invitation(call, team.add(call.commit, args.email, sorted(set(args.roles)), call.caller.actor))


@op("person/reinvite", scope="email")
def reinvite(call: Writing, args: ByEmail) -> Invitation:
    """Give someone a new link, in place of any that they have not used."""
    person, actor = _to_change(call, args), actor_of(args.email)
    call.engine.credentials.revoke(call.commit, lambda each: each.kind == "invitation" and each.actor == actor)
    return _invitation(call, person)


@op("person/put", scope="email")
def put(call: Writing, args: NewRoles) -> PersonView:
    """Change someone's roles. It holds at once, for their open tabs and their keys too."""
    team = call.engine.service(Team)
    _to_change(call, args)
    team.require_to_give(call.caller, args.roles)
    return _view(team, team.change(call.commit, args.email, roles=sorted(set(args.roles))))


@op("person/list")
def list_people(call: Reading, listing: Listing) -> Page[PersonView]:
    """Everyone who has been invited by name, or has come in by a group."""
    team = call.engine.service(Team)
    people = sorted(team.people.copy().values(), key=lambda each: each.created_at)[::-1]
    return page_of_views(call.reader, [_view(team, each) for each in people], PersonView, listing)


@op("person/delete", scope="email")
def delete(call: Writing, args: ByEmail) -> Empty:
    """Remove someone, with their sign-ins and keys. They can come back only by an invited group."""
    person, actor = _to_change(call, args), actor_of(args.email)
    call.engine.credentials.revoke(call.commit, lambda each: actor in (each.actor, each.person))
    call.commit.delete(call.commit.need(Person, person.email))
    call.commit.keep(call.engine.service(Team).people, person.email, None)
    return Empty()


def _to_change(call: Writing, args: ByEmail) -> Person:
    team = call.engine.service(Team)
    team.require_to_change(call.caller, actor_of(args.email))
    return team.named(args.email)


def _invitation(call: Writing, person: Person) -> Invitation:
    engine, url = call.engine, call.engine.settings.url
    if not engine.service(Providing).provider:
        actor = actor_of(person.email)
        code, _ = engine.credentials.issue(call.commit, "invitation", actor, INVITATION_LASTS, call.caller.actor)
        url += f"/signin/invitation?code={code}"
    return Invitation(**dict(_view(engine.service(Team), person)), url=url)


def _view(team: Team, person: Person) -> PersonView:
    now = {"groups": [each.name for each in team.groups_of(person)], "holds": sorted(team.roles_of(person))}
    return PersonView.of(vars(person) | now)
