"""Carrying out a workflow: from the engine's loop to a thread of its own, and back with an outcome."""

import asyncio
import inspect
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful.engine.declarations.reaction import Reaction
from wakeful.engine.reactions.workflow import threads
from wakeful.engine.reactions.workflow.context import Workflow
from wakeful.engine.reactions.workflow.errors import StepFailed, failed_steps_behind
from wakeful.engine.reactions.workflow.functions import failure_from
from wakeful.engine.reactions.workflow.loading import place_in
from wakeful.engine.reactions.workflow.offered import Reference
from wakeful.engine.reactions.workflow.service import Workflows
from wakeful.engine.reactions.workflow.session import Broke, Session
from wakeful.engine.reactions.workflow.values import as_json, copied
from wakeful.engine.refusals import Refusal
from wakeful.engine.routing import templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.engine.routing.templates import Scope
from wakeful.engine.work.outcomes import Failed, Halt
from wakeful.engine.work.runs import Run
from wakeful.store.errors import StoreUnavailable


async def carry_out(run: Run, reaction: Reaction, scope: Scope) -> Any:
    service, reference = run.engine.service(Workflows), Reference.of(str(reaction.workflow))
    try:
        given = templates.render(reaction.input, scope)
    except TemplateError as error:
        raise Failed(f"input: {error}") from None
    playing = _Playing(service, Session(run), service.folder_for(run.task.agent, reference), reference, given, scope)
    await service.take_in_edits(playing.folder.name)
    job = threads.Job(playing.play())
    try:
        return await asyncio.wrap_future(job.done)
    except asyncio.CancelledError as cancelled:  # By the time limit, or because the server is stopping.
        frame = (thread := job.thread) and sys._current_frames().get(thread.ident or 0)
        if frame and (place := place_in(playing.folder, traceback.walk_stack(frame))):
            cancelled.add_note(f"It was at {place}.")
        playing.session.abandon()
        raise
    except Failed:
        if failures := [name for name in playing.failed_steps if (step := run.steps.get(name)) and step.mark]:
            await run.write(lambda commit, task: playing.session.history.reopen(failures, commit))
        raise
    finally:
        session = playing.session
        if session.is_abandoned or session.helpers:
            threads.interrupt(lambda: [job, *session.helpers])


@dataclass
class _Playing:
    """The part that runs on the workflow's thread. Nothing of the user's leaves it: not even an exception."""

    service: Workflows
    session: Session
    folder: Path
    reference: Reference
    given: dict[str, Any]
    scope: Scope
    failed_steps: tuple[str, ...] = ()
    """Those whose failure is what failed the task."""

    def play(self) -> threads.Stretches[Any]:
        try:
            return (yield from self.session.play(self._call))
        except (Halt, Broke, StoreUnavailable):
            raise
        except BaseException as error:
            self.failed_steps = tuple(failed_steps_behind(error))
            failure = failure_from(self.folder, error, str(error) if isinstance(error, StepFailed | Refusal) else None)
        raise failure

    async def _call(self) -> Any:
        wf, given = Workflow(self.session, self.folder, self.scope), copied(self.given)
        try:
            module = self.service.library.current(self.folder).module(self.reference.file)
            started = getattr(module, self.reference.function)(wf, **given)
        except Exception:
            # Reading the code says it better than an ImportError or a TypeError would.
            if fault := self.service.fault(self.folder, self.reference, list(given)):
                raise Failed(fault) from None
            raise
        if not inspect.isawaitable(started):
            raise Failed(
                f"{self.reference} is not a workflow. Write it as `async def {self.reference.function}(wf, …)`."
            )
        return as_json(await started, f"The result of {self.reference}")
