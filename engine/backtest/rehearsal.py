"""A real run, with the door shut. Every call of an op comes here first, and no op that reaches outside is entered."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from wakeful.engine import documents
from wakeful.engine.backtest.overlay import NOTES, Overlay, Unknown
from wakeful.engine.backtest.results import Action
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.reaction import PipelineStep
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.ops.registry import Op
from wakeful.engine.outside import door
from wakeful.engine.outside.senders.base import SENDERS, Sender
from wakeful.engine.permissions import Caller
from wakeful.engine.records import Collections
from wakeful.engine.runtime import Engine
from wakeful.engine.visibility import sight_of
from wakeful.engine.work.runs import Run
from wakeful.engine.work.steps import Step
from wakeful.store import backtests, tasks
from wakeful.store.tasks import Task

_NEEDS_NO_COPY = ("desk/post", "event/publish")
_LARGEST_SHOWN = 20_000
_NOT_WHAT_IS_ASKED = {"timeout", "once"}


class Outside:
    """What one version has sent so far, and the replies in the live ledger that the caller may read."""

    def __init__(self, live: Engine, caller: Caller) -> None:
        self._live, self._sight = live, sight_of(live, caller, "task/get")
        self.once: set[tuple[str, str]] = set()
        self._last: tuple[Declared, Any] | None = None

    async def reply_to(self, request: Declared) -> Any:
        """None unless it only reads, and has been answered before."""
        if not (isinstance(request, HttpRequest) and request.only_reads):
            return None
        if not (self._last and self._last[0] == request):
            self._last = request, await asyncio.to_thread(self._recorded, request)
        return self._last[1]

    def _recorded(self, request: HttpRequest) -> Any:
        with self._live.store.reading(self._sight) as reader:
            earlier = backtests.replies_from(reader, request.url)
        asked = request.model_dump(exclude=_NOT_WHAT_IS_ASKED)
        for document, reply in earlier:
            if reply.get("status") and HttpRequest.parse(document).model_dump(exclude=_NOT_WHAT_IS_ASKED) == asked:
                return reply
        return None


@dataclass(slots=True, kw_only=True)
class Rehearsal(Run):
    overlay: Overlay
    outside: Outside
    tasks_itself: bool = False
    _made: dict[str, tuple[Action, bytes]] = field(default_factory=dict)

    def made(self) -> list[tuple[Action, bytes]]:
        """Each write and effect, with its arguments as JSON. A write that was refused is none."""
        return [each for name, each in self._made.items() if each[0].kind == "effect" or self._is_done(name)]

    def held(self, commit: Commit) -> Task:
        """Most tasks write nothing, and need no row."""
        return commit.get(Task, self.task.id) or commit.add(self.task)

    def before_python(self) -> None:
        raise Unknown("A backtest stops at a workflow, since plain Python could do anything.")

    async def stands_in(self, step: Step, op: Op, args: Declared) -> bool:
        if op.name in SENDERS:
            await self._send(step, op, SENDERS[op.name](self.overlay.live, self.agent, args))
            return True
        if op.kind == "read":
            return await self._read(step, op, args)
        if op.kind != "write":
            raise Unknown(f"The answer to {op.name} is not known.")
        await self._make_room_for(op, args)
        given = args.document()
        subject = " ".join(str(given[key]) for key in (op.scope, "id", "key") if key and given.get(key))
        self._note(step, given, kind="write", summary=f"{op.name} {subject}".strip())
        return False

    async def _send(self, step: Step, op: Op, sender: Sender[Any]) -> None:
        door.refuse_secret_values(sender)
        why_ask = sender.clear()
        if sender.once and (sender.place, sender.once) in self.outside.once:
            return self._finish(step, op.output().model_dump(mode="json"))
        if sender.once:
            self.outside.once.add((sender.place, sender.once))
        reply = await self.outside.reply_to(sender.request)
        said = {"summary": sender.summary, "signoff": why_ask, "reply": "recorded" if reply else "unknown"}
        self._note(step, sender.request.document(), kind="effect", **said)
        if not reply and (user := self._user_of(step)):
            raise Unknown(f"{user} needs the reply to {sender.summary}, which is not known.")
        return self._finish(step, reply or op.output().model_dump(mode="json"))

    async def _read(self, step: Step, op: Op, args: Declared) -> bool:
        live, collection = self.overlay.live, vars(args).get("collection")
        if collection in live.service(Collections).mounted:
            raise Unknown(f'"{collection}" is mounted from a partner, and a backtest does not ask it.')
        if (NOTES if op.scope == "domain" else collection) in self.overlay.copied:
            return False
        # One that is not saved has no desk or tasks there to read.
        if self.task.agent not in live.roster.members and self.task.agent == vars(args).get(op.scope or ""):
            return False
        self._finish(step, (await asyncio.to_thread(op.read, live, self.caller, args)).model_dump(mode="json"))
        return True

    async def _make_room_for(self, op: Op, args: Declared) -> None:
        """Copy what a write will look at, or it would be refused for the lack."""
        if op.scope == "collection":
            await self.overlay.copy_collection(vars(args)["collection"])
        elif op.scope == "domain":
            await self.overlay.copy_notes()
        elif op.name == "task/create":
            self.tasks_itself |= vars(args)["agent"] == self.task.agent
            for record in vars(args)["records"]:
                await self.overlay.copy_collection(record.collection)
        elif op.name not in _NEEDS_NO_COPY or vars(args).get("signoff"):
            raise Unknown(f"It would call {op.name}, on a task or a card that a backtest does not copy.")

    def _user_of(self, step: Step) -> str | None:
        """Who would look at a step's result."""
        if step.by_model:
            return "The model"
        pipeline, name = self.subscriber.do.pipeline or {}, step.name.partition("[")[0]
        return next((f'The step "{each}"' for each in pipeline if _sees(pipeline, each, name)), None)

    def _note(self, step: Step, args: dict[str, Any], **said: Any) -> None:
        json = documents.dump(args)
        shown = args if len(json) <= _LARGEST_SHOWN else None
        self._made[step.name] = Action(step=step.name, op=step.op, args=shown, **said), json

    def _is_done(self, name: str) -> bool:
        return name in self.steps and self.steps[name].status == "done"

    def _finish(self, step: Step, result: Any) -> None:
        """No later run will want it, so it is not worth a commit."""
        seen = self.engine.masks.hide(result)
        self.steps[step.name] = tasks.Step(name=step.name, op=step.op, status="done", result=seen)  # type: ignore[call-arg]


def _sees(pipeline: dict[str, PipelineStep], reader: str, name: str) -> bool:
    node = pipeline[reader]
    if not (node.model or () in node.mentions):
        return any(path[0] == name for path in node.mentions)
    # A model, or a template that takes `steps` whole, is given all that came before it.
    earlier, unvisited = set(), list(node.after)
    while unvisited:
        if (each := unvisited.pop()) not in earlier:
            earlier.add(each)
            unvisited += pipeline[each].after
    return name in earlier
