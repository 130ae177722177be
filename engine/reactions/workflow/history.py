"""Matching the calls that a workflow makes to the steps that its task has saved.

A step is known by its place: what was called, with which arguments, after which step of its own
branch. So branches find their own steps whatever order they come in, and changed code finds none.
"""

from collections import Counter
from collections.abc import Collection
from contextvars import ContextVar
from itertools import count
from typing import Any, NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.reactions.workflow.values import digest
from wakeful.engine.work.runs import Run
from wakeful.store import tasks
from wakeful.store.transaction import Key

_PUT_IT_BACK = "Restore the code and retry the task, or start a new one."

# A new asyncio task starts with a copy, so each branch has its own.
_last_place: ContextVar[str] = ContextVar("last_place", default="")


class Mark(NamedTuple):
    call: str
    """A digest of the step's kind, name and arguments."""
    place: str
    turn: int = 0
    """The order in which steps were saved, and so in which a replay answers them."""
    is_spare: bool = False
    """It came after a failure that is to be taken again, so the code may not come this way a second time."""

    @classmethod
    def of(cls, text: str) -> "Mark":
        call, place, turn, spare = text.split(":")
        return cls(call, place, int(turn), bool(spare))

    def __str__(self) -> str:
        return f"{self.call}:{self.place}:{self.turn}:{'spare' * self.is_spare}"


class History:
    def __init__(self, run: Run) -> None:
        self._run = run
        marks = self._marks()
        self.turns = count(max((mark.turn for mark in marks.values()), default=0) + 1)
        self._saved = {mark.place: (name, mark) for name, mark in marks.items()}
        self._unreached = {name: mark for name, mark in marks.items() if self._must_be_reached(name, mark)}
        self._names = set(run.steps)
        self._uses: Counter[str] = Counter()
        self._twins: Counter[tuple[str, str]] = Counter()

    @property
    def is_used_up(self) -> bool:
        return not self._unreached

    def find(self, op: str, name: str, arguments: Any) -> tuple[str, Mark]:
        """The name and mark of the step that the current branch calls next: a saved one's, or new ones."""
        call, before = digest(op, name, arguments), _last_place.get()
        self._twins[call, before] += 1
        _last_place.set(place := digest(call, before, self._twins[call, before]))
        if saved := self._saved.get(place):
            self._unreached.pop(saved[0], None)
            return saved
        numbered = name
        while numbered in self._names:
            self._uses[name] += 1
            numbered = f"{name}#{self._uses[name] + 1}"
        self._names.add(numbered)
        return numbered, Mark(call, place)

    def mismatch(self, instead: Collection[tuple[str, Mark]]) -> str:
        """What is wrong, when the code can go no further and saved steps have not been reached."""
        name, mark = min(self._unreached.items(), key=lambda each: each[1].turn)
        called = [_unnumbered(other) for other, _ in instead]
        if any(other.call == mark.call for _, other in instead):
            now = "now comes after a different step"
        elif _unnumbered(name) in called:
            now = "is now called with other arguments"
        else:
            now = f'is not reached: the code calls "{called[0]}" in its place' if called else "is no longer reached"
        return f'The workflow no longer matches its saved steps. The step "{name}" {now}. {_PUT_IT_BACK}'

    def reopen(self, failures: Collection[str], commit: Commit) -> None:
        """These failures were not dealt with after all, so a retry takes them again, with any that came later."""
        marks, steps = self._marks(), self._run.steps
        first = min(marks[name].turn for name in failures)
        later = {name: mark for name, mark in marks.items() if mark.turn >= first}
        commit.load(Key(tasks.Step, steps[name].id) for name in later)
        for name, mark in later.items():
            row = commit.need(tasks.Step, steps[name].id)
            if row.status == "excused":
                row.status = "failed"
            else:
                row.mark = str(mark._replace(is_spare=True))

    def _marks(self) -> dict[str, Mark]:
        return {name: Mark.of(step.mark) for name, step in self._run.steps.items() if step.mark}

    def _must_be_reached(self, name: str, mark: Mark) -> bool:
        """A step that failed may be mended, unless its request is still approved or in doubt."""
        if self._run.steps[name].status == "failed":
            return name in self._run.effects and not mark.is_spare
        return not mark.is_spare


def _unnumbered(name: str) -> str:
    return name.partition("#")[0]
