"""A conversation so far, and cutting it to what a model can read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from wakeful.engine import documents
from wakeful.engine.reactions.model import marking
from wakeful.engine.reactions.model.tools import Tool
from wakeful.store import tasks

_LEFT_OUT = "[This result is left out, to fit. Do not repeat an action to see it again.]"


class Result(NamedTuple):
    """The answer to one tool call."""

    id: str
    tool: str
    text: str

    @classmethod
    def of(cls, call: dict[str, Any], step: tasks.Step, most: int) -> "Result":
        outcome = marking.as_data(step.error or step.result, most)
        notes = (f"Note: {marking.as_data(line, most)}" for line in step.log or ())
        return cls(call["id"], call["tool"], "\n".join([*notes, f"Error: {outcome}" if step.error else outcome]))


@dataclass(frozen=True)
class Exchange:
    """One reply of the model's, and what it was told in return."""

    reply: dict[str, Any]
    """As the library wrote it down, with any reasoning that the provider wants back."""
    results: Sequence[Result] = ()
    correction: str | None = None

    @property
    def size(self) -> int:
        told = [self.correction or "", *(each.text for each in self.results)]
        return len(documents.dump(self.reply["parts"])) + sum(map(len, told))


@dataclass(frozen=True)
class Transcript:
    system: str
    brief: str
    tools: Sequence[Tool] = ()
    exchanges: Sequence[Exchange] = ()

    @property
    def size(self) -> int:
        """In characters."""
        tools = documents.dump([(each.name, each.description, each.schema) for each in self.tools])
        return len(self.system) + len(self.brief) + len(tools) + sum(each.size for each in self.exchanges)

    def fitted(self, room: int) -> tuple["Transcript", str | None]:
        """Without its oldest results and then its oldest turns, as far as it must be; and what was cut, in words."""
        kept, excess = list(self.exchanges), self.size - room
        if excess <= 0 or len(kept) < 2:
            return self, None
        for at, old in enumerate(kept[:-1]):
            if excess > 0:
                shorter = [each._replace(text=min(each.text, _LEFT_OUT, key=len)) for each in old.results]
                kept[at] = replace(old, results=shorter)
                excess -= old.size - kept[at].size
        while excess > 0 and len(kept) > 1:
            excess -= kept.pop(0).size
        if gone := len(self.exchanges) - len(kept):
            brief = f"{self.brief}\n\n[Your first {gone} turns are left out, to fit. Their tool calls were made.]"
            return replace(self, brief=brief, exchanges=kept), f"The first {gone} turns were left out, to fit."
        return replace(self, exchanges=kept), "The oldest tool results were left out, to fit."
