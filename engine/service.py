"""A part of the engine that has state of its own, and perhaps work that goes on while the server does."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.store.events import Event

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


class Offered(NamedTuple):
    """A topic, or a pattern of topics, that something is set up to make."""

    topic: str
    description: str
    schema: dict[str, object] | None = None


class Service:
    """Subclass it in a module that an op imports, and every engine has one: `engine.service(TheClass)`."""

    def __init__(self, commit: Commit) -> None:
        """Load from the store, at start. No other service may be there yet."""
        self.engine: Engine = commit.engine

    def tick(self, commit: Commit) -> None:
        """Do what the clock says is due. It runs in the writer at every alarm, so it must be quick."""

    def hear(self, commit: Commit, events: Sequence[Event]) -> None:
        """Act on events, in the commit that routes them. Every event comes here, so it must be quick."""

    def review(self, agent: Agent) -> Iterable[str]:
        """Warnings on a declaration that is about to be saved. Raise a refusal if it must not be."""
        return ()

    async def run(self) -> None:
        """Work on the engine's loop until cancelled. If it raises, the server says that it is unwell."""

    def topics(self) -> Iterable[Offered]:
        """What it adds to the topic catalog. Called from any thread."""
        return ()
