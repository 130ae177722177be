"""A subscriber: when to wake, and what to do."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.trigger import Cron, Trigger
from wakeful.engine.declarations.values import Duration, Name, Templated, Zone, lasting
from wakeful.engine.routing.templates import names_in

LARGEST_BATCH = 10_000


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


class Batching(Declared):
    """Gather events into one task, whose templates get `events`. The first limit that is reached closes a batch."""

    max: int = Field(LARGEST_BATCH, ge=1, le=LARGEST_BATCH)
    """How many events."""
    wait: Duration | None = None
    """How long after its first event."""
    cron: Cron | None = None
    """At the next of these slots, as for a Monday digest."""
    tz: Zone = "UTC"

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if not (self.wait or self.cron or "max" in self.model_fields_set):
            raise ValueError("Say when a batch is full: give max, wait or cron.")
        return self


class Subscriber(Declared):
    """When to wake, and what to do."""

    name: Name
    trigger: Trigger
    condition: Reaction | None = Field(None, alias="if")
    """An op that only reads, called first. If it finds nothing the task is done; otherwise `do` gets `found`."""
    do: Reaction
    batch: Batching | None = None
    title: Annotated[str, Templated] | None = None
    """A template for the task's title. Default: the subscriber's name."""
    once: Annotated[str, Field(min_length=1), Templated] | None = None
    """A template for a key. The agent gets one task for each key, ever, whichever subscriber sees it."""
    retry: Retry = Retry()
    timeout: Duration = lasting("15m")
    """The longest that one run may take. Waiting for a person does not count."""

    @property
    def reactions(self) -> dict[str, Reaction]:
        """Each op that it calls, by the key that declares it."""
        return {"if": self.condition, "do": self.do} if self.condition else {"do": self.do}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.batch and not self.trigger.topic:
            raise ValueError("batch gathers the events of a topic. For a digest on the clock, give the batch a cron.")
        known = {"event", *(["events"] if self.batch else [])}
        for key, template, names in (
            ("once", self.once, {"event"}),
            ("title", self.title, known),
            ("if", self.condition and self.condition.args, {*known, "records"}),
            ("do", self.do.args, {*known, "records", *(["found"] if self.condition else [])}),
        ):
            for name in names_in(template) - names:
                needs = {"events": " It needs `batch`.", "found": " It needs `if`."}.get(name, "") * (key == "do")
                raise ValueError(f'{key}: "{name}" is unknown here.{needs} Start from {", ".join(sorted(names))}.')
        return self
