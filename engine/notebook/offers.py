"""Which tables a caller is offered, and which of their rows."""

from typing import TYPE_CHECKING, NamedTuple

from wakeful.engine.permissions import Caller
from wakeful.engine.records import Collections
from wakeful.engine.refusals import did_you_mean
from wakeful.engine.visibility import sight_of
from wakeful.store.notebook import tables
from wakeful.store.notebook.tables import Table
from wakeful.store.sight import Sight

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

# These may be held for some agents only.
_LISTED_BY_AGENT = {
    tables.TASKS: "task/list",
    tables.EFFECTS: "effect/list",
    tables.SIGNOFFS: "signoff/list",
    tables.COSTS: "spend/list",
}


class Offer(NamedTuple):
    table: Table
    sight: Sight | None


class Offers:
    """A table needs the permission of the op that lists its rows."""

    def __init__(self, engine: "Engine", caller: Caller) -> None:
        self._engine, self._caller = engine, caller
        self.by_name: dict[str, Offer] = {}
        self._lacking: dict[str, str] = {}
        self._consider(tables.EVENTS, "event/list", sight_of(engine, caller))
        for table, op in _LISTED_BY_AGENT.items():
            self._consider(table, op, sight_of(engine, caller, op))
        for name, each in sorted(engine.service(Collections).by_name.copy().items()):
            self._consider(tables.of_collection(name, each.description), f"record/list:{name}", None)

    def why_not(self, name: str, cells: list[str]) -> str:
        """Why a name is no table for this caller. `cells` are other names that they may have meant."""
        if permission := self._lacking.get(name):
            return f'Reading "{name}" needs the permission "{permission}", which {self._caller.actor} lacks.'
        if name in self._engine.service(Collections).mounted:
            return f'"{name}" is mounted from a partner. The notebook reads only collections that are kept here.'
        return f'There is no table or earlier cell "{name}".{did_you_mean(name, [*self.by_name, *cells])}'

    def _consider(self, table: Table, permission: str, sight: Sight | None) -> None:
        if (self._caller.may_call if table in _LISTED_BY_AGENT else self._caller.holds)(permission):
            self.by_name[table.name] = Offer(table, sight)
        else:
            self._lacking[table.name] = permission
