"""Who is calling, and what they may do.

A permission is `noun/verb` or `noun/verb:scope`, and `*` stands for any text in either half.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from wakeful.engine.refusals import Forbidden

# Permissions that are no op's.
USE_SECRET = "secret/use"
USE_ACCOUNT = "account/use"
USE_WORKFLOW = "workflow/use"
ALLOW_HOST = "host/allow"
FREE_HOST = "host/free"
PRIVATE_HOST = "host/private"
FREE_PROGRAM = "program/free"
ALLOW_PATH = "path/allow"
DIRECT_AGENT = "agent/direct"
LOOSEN_QUEUE = "queue/loosen"

_AGENT = "agent:"


@dataclass(frozen=True, slots=True)
class Caller:
    actor: str
    """`owner`, `person:EMAIL`, `key:NAME` or `agent:NAME`."""
    permissions: tuple[str, ...]
    limits: tuple[tuple[str, ...], ...] = ()
    """Other lists that must each allow a call too."""
    roles: frozenset[str] = frozenset()
    person: str | None = None
    """The person who is calling, or whose key is. Only a person approves an effect."""

    @property
    def agent(self) -> str | None:
        return self.actor.removeprefix(_AGENT) if self.actor.startswith(_AGENT) else None

    @property
    def holds_everything(self) -> bool:
        return "*" in self.permissions and not self.limits

    def holds(self, permission: str) -> bool:
        return _allows(self.permissions, permission) and all(_allows(each, permission) for each in self.limits)

    def may_call(self, op: str) -> bool:
        """Whether it holds the op in any scope at all."""
        lists = (self.permissions, *self.limits)
        return all(any(fnmatchcase(op, held.partition(":")[0]) for held in each) for each in lists)

    def is_in(self, roles: Collection[str]) -> bool:
        return self.holds_everything or not self.roles.isdisjoint(roles)

    def require(self, permission: str) -> None:
        if not self.holds(permission):
            raise Forbidden(f'{self.actor} lacks the permission "{permission}". Add it to its permissions.')

    def require_everything(self, to_do: str) -> None:
        if not self.holds_everything:
            raise Forbidden(f"Only an owner may {to_do}, and {self.actor} is not one.")

    def require_person(self, to_do: str) -> str:
        if self.person is None:
            raise Forbidden(f"Only a person may {to_do}, and {self.actor} is not one.")
        return self.person

    def require_to_grant(self, permissions: Iterable[str], roles: Iterable[str] = ()) -> None:
        lacking = [each for each in permissions if not self.holds(each)]
        lacking += [f'the role "{each}"' for each in roles if not self.is_in([each])]
        if lacking:
            raise Forbidden(f"Nobody can grant more than they hold, and {self.actor} lacks {', '.join(lacking)}.")


OWNER = Caller("owner", ("*",), roles=frozenset(["owner"]), person="owner")


def actor_of(agent: str) -> str:
    return _AGENT + agent


@lru_cache(maxsize=10_000)
def _allows(permissions: tuple[str, ...], wanted: str) -> bool:
    op, _, scope = wanted.partition(":")
    for held in permissions:
        held_op, _, held_scope = held.partition(":")
        if fnmatchcase(op, held_op) and fnmatchcase(scope, held_scope.replace("[", "[[]") or "*"):
            return True
    return False
