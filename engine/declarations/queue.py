"""Who decides an agent's cards, and how long they have."""

from typing import Literal

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Duration, Name, lasting


class Queue(Declared):
    """Who decides the cards, and how long they have."""

    role: Name | None = None
    """Only people in this role, and owners. Default: anyone who may decide cards."""
    people: Literal[1, 2] = 1
    """How many different people must approve the very same request. An edit starts the count again."""
    expires: Duration = lasting("30d")
    """How long a card stays open. One of the kind `unknown` never expires."""
    on_expiry: Literal["cancel", "fail"] = "cancel"
    """What becomes of the task. A model is told instead, and goes on. Nothing is sent."""

    def is_freer_than(self, other: "Queue") -> bool:
        return self.people < other.people or other.role not in (None, self.role)
