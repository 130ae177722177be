"""A step: one op called for a task, whose result is saved so that no later run repeats it."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from wakeful.engine import documents, journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.base import Declared
from wakeful.engine.ops.registry import Op, Writing
from wakeful.engine.refusals import Refusal
from wakeful.engine.routing.jinja import TemplateError
from wakeful.engine.routing.templates import Scope
from wakeful.engine.work.outcomes import LOST, Failed
from wakeful.store import tasks
from wakeful.store.errors import BadQuery, StoreUnavailable
from wakeful.store.tasks import Task

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run


@dataclass(slots=True)
class Step:
    run: "Run"
    name: str
    op: Op

    async def take(self, args: dict[str, Any], scope: Scope) -> Any:
        """The step's result: saved by an earlier run, or got now by calling the op."""
        if self.name not in self.run.saved:
            try:
                filled = self.op.fill(self.op.for_agent(self.run.task.agent, args), scope)
                documents.check_depth(filled, "The step's input")
                await self._call(self.op.accept(self.run.member.caller, filled))
            except Failed as failure:
                failure.step = self.name
                raise
            except (Refusal, TemplateError, BadQuery, StoreUnavailable) as error:
                raise Failed(str(error), passing=isinstance(error, StoreUnavailable), step=self.name) from error
        return self.run.saved[self.name]

    def begin(self, commit: Commit, task: Task, detail: str | None = None) -> None:
        journal.tell(commit, task, "step.started", detail or self.op.name, self.name)

    def save(self, commit: Commit, task: Task, output: BaseModel) -> None:
        commit.keep(self.run.saved, self.name, save(commit, task, self.name, self.op.name, output))

    async def _call(self, args: Declared) -> None:
        op, run, caller = self.op, self.run, self.run.member.caller
        if op.kind == "effect":
            await op.handler(self, args)
            if self.name not in run.saved:
                raise Failed(LOST)
            return
        read = await asyncio.to_thread(op.read, run.engine, caller, args) if op.kind == "read" else None

        # An op's writes and its step commit together, so inside the store it happens exactly once.
        def finish(commit: Commit, task: Task) -> None:
            self.begin(commit, task)
            self.save(commit, task, read or op.write(Writing(run.engine, caller, commit, task), args))

        await run.write(finish)


def save(commit: Commit, task: Task, name: str, op: str, output: BaseModel) -> Any:
    result = output.model_dump(mode="json")
    commit.add(tasks.Step(task=task.id, name=name, op=op, run=task.run, result=result, time=commit.now))
    journal.tell(commit, task, "step.completed", op, name)
    return result
