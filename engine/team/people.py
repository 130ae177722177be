"""Who is on the team, and what each of them holds just now."""

import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from wakeful.engine.commit import Commit
from wakeful.engine.permissions import OWNER, Caller
from wakeful.engine.refusals import Forbidden, Invalid, Problem, no_such
from wakeful.engine.service import Service
from wakeful.engine.team import roles
from wakeful.store.people import InvitedGroup, Person, Role

SIGN_IN_LASTS = timedelta(days=30)

_PERSON = "person:"
# ASCII alone: some other letters fold to ASCII ones, and would make two addresses one.
_EMAIL = re.compile(r"[\w.!#$%&'+/=^`{|}~-]{1,64}@[A-Za-z0-9.-]{1,189}", re.ASCII)


def email_in(text: object) -> str | None:
    return text.lower() if isinstance(text, str) and _EMAIL.fullmatch(text) else None


def _email(text: str) -> str:
    if email := email_in(text.strip()):
        return email
    raise ValueError(f'"{text}" is not an email address. Write one in plain letters, as in "name@example.com".')


Email = Annotated[str, Field(max_length=254), AfterValidator(_email)]


def actor_of(email: str) -> str:
    return _PERSON + email


class Team(Service):
    """In memory, since every call asks it. Only the writer changes it."""

    mirrors = (Person, InvitedGroup, Role)

    def load(self, commit: Commit) -> None:
        self.people = {each.email: each for each in commit.rows(Person)}
        self.groups = {each.name: each for each in commit.rows(InvitedGroup)}
        self.own_roles = {each.name: each for each in commit.rows(Role)}

    @property
    def roles(self) -> Mapping[str, Role]:
        return {**roles.built_in(), **self.own_roles}

    def named(self, email: str) -> Person:
        if person := self.people.get(email):
            return person
        raise no_such("person", email, self.people)

    def add(self, commit: Commit, email: str, given: list[str], invited_by: str | None) -> Person:
        person = Person(email=email, roles=given, groups=[], invited_by=invited_by, created_at=commit.now)
        commit.keep(self.people, email, commit.add(person))
        return person

    def change(self, commit: Commit, email: str, **columns: Any) -> Person:
        person = commit.need(Person, email)
        for name, value in columns.items():
            setattr(person, name, value)
        commit.keep(self.people, email, person)
        return person

    def note_sign_in(self, commit: Commit, actor: str) -> None:
        if person := self._person(actor):
            self.change(commit, person.email, signed_in_at=commit.now)

    def groups_of(self, person: Person) -> list[InvitedGroup]:
        # The provider never says that someone has left, so its word lapses: their keys must not work on for ever.
        if person.vouched_at is None or person.vouched_at + SIGN_IN_LASTS <= self.engine.clock():
            return []
        return [group for name in person.groups if (group := self.groups.get(name))]

    def roles_of(self, person: Person) -> frozenset[str]:
        return frozenset(person.roles).union(*(group.roles for group in self.groups_of(person)))

    def caller(self, actor: str) -> Caller | None:
        """The owner, or a person as their roles now make them. None if they have no role, or are gone."""
        if actor == OWNER.actor:
            return OWNER
        if not (person := self._person(actor)) or not (held := self.roles_of(person)):
            return None
        return Caller(actor, self._permissions_in(held), roles=held, person=actor)

    def require_to_give(self, caller: Caller, names: Iterable[str]) -> None:
        known = self.roles
        if unknown := next((name for name in names if name not in known), None):
            raise Invalid.of(Problem("roles", no_such("role", unknown, known).message))
        caller.require_to_grant((), names)
        caller.require_to_grant(self._permissions_in(names))

    def require_to_change(self, caller: Caller, *actors: str) -> None:
        for other in filter(None, map(self.caller, actors)):
            if not (all(map(caller.holds, other.permissions)) and all(caller.is_in([each]) for each in other.roles)):
                raise Forbidden(f"This would change {other.actor}, who holds more than {caller.actor} does.")

    def _person(self, actor: str) -> Person | None:
        return self.people.get(actor.removeprefix(_PERSON)) if actor.startswith(_PERSON) else None

    def _permissions_in(self, names: Iterable[str]) -> tuple[str, ...]:
        known = self.roles
        return tuple(sorted({each for name in names if name in known for each in known[name].permissions}))
