"""A call that a workflow has made, and the step that answers it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any

from wakeful.engine.commit import Commit
from wakeful.engine.reactions.workflow.errors import StepFailed
from wakeful.engine.reactions.workflow.history import Mark
from wakeful.engine.reactions.workflow.values import copied
from wakeful.engine.work.outcomes import Halt
from wakeful.engine.work.steps import Step
from wakeful.store import tasks
from wakeful.store.tasks import StepStatus


@dataclass(slots=True, eq=False, kw_only=True)
class Call(Step):
    known_as: Mark
    work: Callable[["Call"], Awaitable[object]]
    """Takes the step, from the workflow's loop."""
    answer: asyncio.Future[Any]
    """What the caller awaits. It is never given a halt: the caller just stays where it is."""
    turns: Iterator[int]
    landed: deque["Call"]
    """Where it puts itself when it is over, in the order of the commits."""
    halt: Halt | None = None
    is_in_flight: bool = False
    has_landed: bool = False
    is_alone: bool = False
    """No other step of the run was in flight when it started."""

    def record(self, commit: Commit, status: StepStatus) -> tasks.Step:
        self.mark = str(Mark(self.known_as.call, self.known_as.place, next(self.turns)))
        row = Step.record(self, commit, status)
        if row.is_over:
            commit.after_commit.append(self.land)
        return row

    def land(self) -> None:
        if not self.has_landed:
            self.has_landed = True
            self.landed.append(self)

    def give_answer(self) -> bool:
        """From its row, as every replay will. False if nobody is waiting for it any more."""
        if self.answer.done():
            return False
        row = self.run.steps[self.name]
        if row.status == "excused":
            self.answer.set_exception(StepFailed(self.name, row.error or ""))
        else:
            self.answer.set_result(copied(row.result))
        return True
