"""A subscriber: when to wake, and what to do."""

from typing import Annotated, Any

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.trigger import Trigger
from wakeful.engine.declarations.values import Duration, Name, Templated, lasting


class Retry(Declared):
    """How often to try after a passing fault, such as a refused connection or a 429."""

    attempts: int = Field(8, ge=1, le=100)
    """Tries in all, the first included."""
    backoff: Duration = lasting("2s")
    """The first wait. Each later one is twice as long, up to an hour."""


class Reaction(Declared):
    """One op, called with arguments filled from the event."""

    op: str = Field(max_length=64)
    """The op to call, such as `http/send`."""
    args: dict[str, Annotated[Any, Templated]] = {}
    """Its arguments. Any text in them may hold `{{ event.data.… }}`."""


class Subscriber(Declared):
    """When to wake, and what to do."""

    name: Name
    trigger: Trigger
    do: Reaction
    title: Annotated[str, Templated] | None = None
    """A template for the task's title. Default: the subscriber's name."""
    once: Annotated[str, Field(min_length=1), Templated] | None = None
    """A template for a key. The agent gets one task for each key, ever, whichever subscriber sees it."""
    retry: Retry = Retry()
    timeout: Duration = lasting("15m")
    """The longest that one run may take. Waiting for a person does not count."""
