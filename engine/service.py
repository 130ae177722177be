"""A part of the engine that has state of its own, and perhaps work that goes on while the server does."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.store.events import Event
from wakeful.store.rows import Row
from wakeful.store.turns import News

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


class Offered(NamedTuple):
    """A topic, or a pattern of topics, that something is set up to make."""

    topic: str
    description: str
    schema: dict[str, object] | None = None


class Service:
    """Subclass it in a module that an op imports, and every engine has one: `engine.service(TheClass)`."""

    mirrors: ClassVar[tuple[type[Row], ...]] = ()
    """The tables that `load` reads."""

    def __init__(self, commit: Commit) -> None:
        """No other service may be there yet."""
        self.engine: Engine = commit.engine

    def load(self, commit: Commit) -> None:
        """Read what it keeps in memory, and write nothing: at start, and when another node has changed it."""

    def refresh(self, commit: Commit, news: News) -> None:
        """Take in what other nodes have done. Override it to read only the rows that have changed."""
        if news.touches(*self.mirrors):
            self.load(commit)

    def take_over(self, commit: Commit) -> None:
        """Pick up what servers that are gone have left: at start, and when a node has stopped or died."""

    def tick(self, commit: Commit) -> None:
        """Do what the clock says is due. It runs on every node, at every alarm, so it must be quick."""

    def hear(self, commit: Commit, events: Sequence[Event]) -> None:
        """Act on events, in the commit that routes them. Each comes to one node, and it must be quick."""

    def review(self, agent: Agent) -> Iterable[str]:
        """Warnings on a declaration that is about to be saved. Raise a refusal if it must not be."""
        return ()

    async def run(self) -> None:
        """Work on the engine's loop until cancelled. If it raises, the server says that it is unwell."""

    def topics(self) -> Iterable[Offered]:
        """What it adds to the topic catalog. Called from any thread."""
        return ()
