"""Reading as someone who may not see every row.

Each table that names an agent is shadowed, in every statement, by a narrowed view of the same name. So a
list, a count or an export cannot forget the rule.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from wakeful.store.rows import Row


class Sight(NamedTuple):
    hidden: Collection[str]
    """Agents whose rows are not seen."""
    only: Collection[str] | None
    """If given, the only agents whose rows are seen."""
    topics: Mapping[str, Collection[str]]
    """For a topic's first token, the only second tokens whose events are seen."""

    def views(self) -> list[sa.CTE]:
        narrowed = {table: self._conditions(table) for table in Row.metadata.tables.values() if "agent" in table.c}
        return [
            sa.select(table).where(*conditions).cte(table.name).prefix_with("NOT MATERIALIZED")
            for table, conditions in narrowed.items()
            if conditions
        ]

    def _conditions(self, table: sa.Table) -> list[sa.ColumnElement[bool]]:
        agent = table.c.agent
        conditions: list[sa.ColumnElement[bool]] = []
        if self.hidden:
            conditions.append(agent.is_(None) | agent.not_in(sorted(self.hidden)))
        if self.only is not None:
            conditions.append(agent.in_(sorted(self.only)))
        for first, seconds in self.topics.items() if table.name == "event" else ():
            second = sa.func.split_part(table.c.topic, ".", 2)
            conditions.append(~table.c.topic.startswith(f"{first}.") | second.in_(sorted(seconds)))
        return conditions
