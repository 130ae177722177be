"""Who is calling, and what they may do.

A permission is `noun/verb` or `noun/verb:scope`, and `*` stands for any text in either half.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from wakeful.engine.refusals import Forbidden

USE_SECRET = "secret/use"
ALLOW_HOST = "host/allow"
ALLOW_PATH = "path/allow"
USE_WORKFLOW = "workflow/use"


@dataclass(frozen=True, slots=True)
class Caller:
    actor: str
    """`owner`, `key:NAME` or `agent:NAME`."""
    permissions: tuple[str, ...]

    def holds(self, permission: str) -> bool:
        op, _, scope = permission.partition(":")
        for held in self.permissions:
            held_op, _, held_scope = held.partition(":")
            if fnmatchcase(op, held_op) and fnmatchcase(scope, held_scope.replace("[", "[[]") or "*"):
                return True
        return False

    def may_call(self, op: str) -> bool:
        """Whether it holds the op in any scope at all."""
        return any(fnmatchcase(op, held.partition(":")[0]) for held in self.permissions)

    def require(self, permission: str) -> None:
        if not self.holds(permission):
            raise Forbidden(f'{self.actor} lacks the permission "{permission}". Add it to its permissions.')

    def require_to_grant(self, permissions: Iterable[str]) -> None:
        if lacking := [each for each in permissions if not self.holds(each)]:
            raise Forbidden(f"Nobody can grant more than they hold, and {self.actor} lacks {', '.join(lacking)}.")


OWNER = Caller("owner", ("*",))


def actor_of(agent: str) -> str:
    return f"agent:{agent}"
