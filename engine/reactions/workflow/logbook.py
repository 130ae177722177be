"""The lines that a workflow logs."""

from wakeful.engine.commit import Commit
from wakeful.engine.reactions.workflow.functions import current_step
from wakeful.engine.reactions.workflow.session import Session
from wakeful.engine.reactions.workflow.values import as_text
from wakeful.engine.work.steps import Step
from wakeful.store.tasks import Task

LOG_STEP = "(log)"
MOST_LINES = 1000
LONGEST_LINE = 2000


class Logbook:
    """A line from inside a step is that step's. The others share one row, which has no part in a replay."""

    def __init__(self, session: Session) -> None:
        self._session, self._step = session, Step(session.run, LOG_STEP, "log")
        self._lines = list(self._step.saved.log or ()) if self._step.saved else []
        self._is_unsaved = False

    def add(self, line: object) -> None:
        if step := current_step.get():
            _append(step.log, line)
        elif not (self._session.is_replaying or self._session.is_closed):
            _append(self._lines, line)
            if not self._is_unsaved:
                self._is_unsaved = True
                self._session.see_through(self._save())

    async def _save(self) -> None:
        self._is_unsaved, lines = False, self._lines.copy()

        def record(commit: Commit, task: Task) -> None:
            self._step.record(commit, "done").log = lines

        await self._session.run.write(record)


def _append(lines: list[str], line: object) -> None:
    lines.append(as_text(line, LONGEST_LINE))
    if len(lines) > MOST_LINES:
        lines[:2] = ["Earlier lines were dropped."]
