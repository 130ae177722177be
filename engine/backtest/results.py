"""What a backtest gives."""

from datetime import datetime
from typing import Any, Literal

from wakeful.engine.ops.shapes import Id, View
from wakeful.engine.routing.verdicts import Word

Ending = Literal["done", "skipped", "failed", "unknown", "not_run"]


class Action(View):
    """A write or an effect that a task would make."""

    step: str
    op: str
    kind: Literal["write", "effect"]
    summary: str
    args: dict[str, Any] | None
    """Null if they are too large to show."""
    signoff: str | None = None
    """Why a person would be asked first."""
    reply: Literal["recorded", "unknown"] | None = None


class Occasion(View):
    subscriber: str
    event: Id | None
    """The first, for a batch. Null for a slot or a pasted event."""
    topic: str
    time: datetime


class TriedTask(Occasion):
    title: str
    batch: int | None
    outcome: Ending
    """`skipped` is by its `if`. `unknown` stopped at something that a backtest cannot know."""
    why: str | None = None
    actions: list[Action] = []
    more_actions: int = 0
    """Those that are not shown."""


class PassedOver(Occasion):
    verdict: Word
    why: str


class Trial(View):
    """What one version of the agent would do."""

    events: int
    """The stored events and the slots that match its triggers' topics."""
    woken: int
    """The tasks that they would make."""
    effects: int | None
    """The requests that would be sent, or put to a person. Null unless every task was run."""
    signoffs: int | None
    """Those of the effects that would wait for a person."""
    writes: int | None
    exact: bool
    """False if a task was not run, or stopped at something unknown. There may then be more effects and writes."""
    outcomes: dict[Ending, int]
    verdicts: dict[Word, int]
    """One for each event and each subscriber to its topic."""
    cost: float | None
    """Roughly, in US dollars, going by each subscriber's past tasks or else the sample. Null if that is not known."""
    tasks: list[TriedTask]
    """The first 100."""
    passed_over: list[PassedOver]
    """The first few events with each verdict that makes no task."""


class Difference(View):
    new: TriedTask | None
    """Null if only the live version would wake."""
    live: TriedTask | None


class Backtest(Trial):
    live: Trial | None
    """The saved version, run in the same way. Null if there is none."""
    differing: int | None
    """The tasks that only one version would make, or that are known to go differently."""
    differences: list[Difference]
    """The first 100."""
    sampled: int
    """The tasks for which the model was called. That is charged to the agent's budget."""
    notes: list[str]
