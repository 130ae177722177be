"""Every way that a run can end. A step ends its run early by raising one."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from wakeful.engine.declarations.base import Declared

LOST = "The task is no longer this run's."


@dataclass
class Done:
    result: Any


@dataclass
class NeedsSignoff(Exception):
    step: str
    op: str
    request: Declared
    why: str


@dataclass
class Failed(Exception):
    why: str
    passing: bool = False
    """The same work may succeed later, so it is retried."""
    retry_after: timedelta | None = None
    step: str | None = None


@dataclass
class Interrupted:
    """The server stopped under the run. That is no fault of the task's, and costs it no attempt."""


Outcome = Done | NeedsSignoff | Failed | Interrupted
