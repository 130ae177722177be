"""Named points where a crash could lose or repeat work. Tests stop the process at each."""

from collections.abc import Callable
from typing import Literal

Point = Literal[
    "delivery.verified_but_not_stored",
    "delivery.stored_but_not_answered",
    "run.started",
    "signoff.needed_but_not_asked",
    "signoff.asked",
    "signoff.approved_but_not_answered",
    "effect.committed_but_not_sent",
    "effect.sent_but_not_recorded",
    "effect.recorded_but_task_not_finished",
    "step.saved",
]

_armed: dict[Point, Callable[[], object]] = {}


def arm(point: Point, action: Callable[[], object]) -> None:
    """Run `action` the next time that `point` is reached."""
    _armed[point] = action


def reach(point: Point) -> None:
    if action := _armed.pop(point, None):
        action()
