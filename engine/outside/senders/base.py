"""What the door must know of a kind of effect."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from pydantic import BaseModel

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.hosts import Rate
from wakeful.engine.work.outcomes import Failed
from wakeful.store.effects import Effect

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

R = TypeVar("R", bound=Declared)

# Receivers remember an idempotency key for 24 hours.
_KEY_LASTS = timedelta(hours=23)

SENDERS: dict[str, type["Sender[Any]"]] = {}


class Ending(NamedTuple):
    status: Literal["sent", "failed", "unknown", "not_taken"]
    """`failed` was refused by its receiver, `unknown` may have arrived, and `not_taken` surely had no effect."""
    outcome: str
    result: BaseModel | Failed
    rest: timedelta | None = None
    """How long the receiver wants nothing more from this agent."""


class Sender(ABC, Generic[R]):
    """One request of one agent. The op's input is the request, and its output must need no field."""

    op: ClassVar[str]

    def __init_subclass__(cls, op: str) -> None:
        cls.op, SENDERS[op] = op, cls

    def __init__(self, engine: "Engine", agent: Agent, request: R) -> None:
        self.engine, self.agent, self.request = engine, agent, request

    @property
    @abstractmethod
    def summary(self) -> str:
        """The request in a line."""

    @property
    @abstractmethod
    def place(self) -> str:
        """Where it goes, such as a host. A `once` key holds for one place."""

    @property
    def once(self) -> str | None:
        return None

    @property
    def secret_name(self) -> str | None:
        """The stored secret that it carries."""
        return None

    @property
    def rate(self) -> Rate | None:
        """What it is held to, counting all that goes to its place."""
        return None

    @property
    def counted_over(self) -> Collection[timedelta]:
        """The period of each rate that any agent has for its place."""
        return [self.rate.period] if self.rate else []

    @property
    def only_reads(self) -> bool:
        return False

    @property
    def is_idempotent(self) -> bool:
        """Whether the receiver ignores a request whose idempotency key it has seen."""
        return False

    @abstractmethod
    def clear(self) -> str | None:
        """Why a person must approve it, or None. Raises a refusal if it may not go even then."""

    async def get_ready(self) -> None:
        """Do what may be slow or fail while it is certain that nothing has been sent. It may raise."""

    @abstractmethod
    async def send(self, effect: Effect) -> Ending:
        """Make one attempt. Whatever goes wrong outside is an ending, and is not raised."""

    def may_repeat(self, effect: Effect) -> bool:
        """Whether sending it again can do no harm, even if it did arrive."""
        now = self.engine.clock()
        return self.only_reads or (self.is_idempotent and now - (effect.first_sent_at or now) < _KEY_LASTS)
