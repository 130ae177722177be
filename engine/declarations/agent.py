"""An agent: the document that `agent/put` takes and the forms edit."""

from collections import Counter

from pydantic import Field, field_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.declarations.values import Name, Permission, Prose


class Agent(Declared):
    """Only `name` is required."""

    name: Name
    purpose: Prose = ""
    """What it is for, in a line."""
    note: Prose = ""
    """Anything that the next operator should know."""
    concurrency: int = Field(1, ge=1, le=1000)
    """How many of its tasks run at once."""
    permissions: list[Permission] | None = Field(None, max_length=1000)
    """The ops that it may call. Default: just what its subscribers need."""
    secrets: list[Name] = Field([], max_length=1000)
    """The secrets that its requests may name."""
    outside: list[HostRule] = Field([], max_length=1000)
    """With no matching rule, a public HTTPS host needs a sign-off and any other is refused."""
    wired: bool = True
    """False declares an agent that nothing starts yet."""
    paused: bool = False
    """How it starts. After that, the operator's switch holds."""
    subscribers: list[Subscriber] = Field([], max_length=20_000)

    @field_validator("subscribers")
    @classmethod
    def _names_differ(cls, subscribers: list[Subscriber]) -> list[Subscriber]:
        for name, uses in Counter(subscriber.name for subscriber in subscribers).items():
            if uses > 1:
                raise ValueError(f'Two subscribers are named "{name}". Give each its own name.')
        return subscribers
