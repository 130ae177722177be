"""The grid's two declared cells. What is not known is said to be so, and is never a zero."""

from datetime import datetime
from typing import Literal

from wakeful.engine.ops.shapes import View

State = Literal["ok", "failed", "not_derivable", "no_ledger", "no_activity"]


class LastActivity(View):
    state: State
    at: datetime | None = None
    why: str | None = None


class OpenItems(View):
    state: State
    count: int | None = None
    why: str | None = None


READING = LastActivity(state="not_derivable", why="Reading the ledger…")
COUNTING = OpenItems(state="not_derivable", why="Counting…")
