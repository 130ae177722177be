"""What a database must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

import sqlalchemy as sa

if TYPE_CHECKING:
    from wakeful.store.lease import Lease

JsonKind = Literal["string", "number", "boolean"]
Batch = Mapping[sa.Column[Any], Sequence[Any]]


class Database(ABC):
    engine: sa.Engine
    lease: "Lease"
    is_shared = False
    """Whether other nodes may write to it."""
    stages_commits = False
    """Whether statements cost so much that commits should go through the stage."""

    @abstractmethod
    def select_batch(self, batch: Batch) -> tuple[str, tuple[Any, ...]]:
        """A SELECT that yields the batch as a table, and its parameters."""

    @abstractmethod
    def json_text(self, document: sa.ColumnElement[Any], path: Sequence[str]) -> sa.ColumnElement[str]:
        """The value at a path as text; NULL if it is missing or null."""

    @abstractmethod
    def json_is(self, document: sa.ColumnElement[Any], path: Sequence[str], kind: JsonKind) -> sa.ColumnElement[bool]:
        """Whether the value at a path is of this kind."""

    @abstractmethod
    def number(self, text: sa.ColumnElement[str], like: Decimal) -> sa.ColumnElement[Any]:
        """A JSON number's text as a number that compares exactly with `like`."""

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """A transaction, with no other writer on any node until it ends."""
        return self.engine.begin()

    def close(self) -> None:
        self.engine.dispose()
