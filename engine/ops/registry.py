"""An op is written once: a typed input, a typed output, a docstring and a permission.

The HTTP route, the OpenAPI document, the command line, the console's calls and an agent's steps
all come from here, so there is one permission check and one audit trail.
"""

import asyncio
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, get_type_hints

from pydantic import BaseModel

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.base import Declared
from wakeful.engine.expired import absence
from wakeful.engine.packages.ownership import GUARDED, Ownership
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Conflict, Invalid, Problem, no_such
from wakeful.engine.routing import templates
from wakeful.engine.visibility import sight_of
from wakeful.store.approvals import Approval
from wakeful.store.effects import Signoff
from wakeful.store.errors import BadQuery
from wakeful.store.reader import Reader
from wakeful.store.tasks import Task

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

V = TypeVar("V")
Owned = TypeVar("Owned", Task, Signoff, Approval)
Handler = TypeVar("Handler", bound=Callable[..., Any])
Elsewhere = Callable[["Engine", Any], Future[Any] | None]


@dataclass(frozen=True, slots=True)
class Reading:
    """The first argument of an op that only reads. It runs on any thread, against one snapshot."""

    engine: "Engine"
    caller: Caller
    reader: Reader


@dataclass(frozen=True, slots=True)
class Writing:
    """The first argument of an op that writes. It runs in the writer, and is answered after the commit."""

    engine: "Engine"
    caller: Caller
    commit: Commit
    task: Task | None = None

    def of_an_agent(self, model: type[Owned], key: int, noun: str, op: str) -> Owned:
        """A task, a card or a standing approval, if the caller sees its agent and holds the op for that agent."""
        row = self.commit.get(model, key)
        if row is None or self.engine.roster.hides(row.agent, self.caller):
            raise absence(self.commit, model, noun, key)
        self.caller.require(f"{op}:{row.agent}")
        return row


@dataclass(frozen=True, slots=True)
class Working:
    """The first argument of an op that has slow work to do, such as reading a file. It has a thread to itself."""

    engine: "Engine"
    caller: Caller
    _op: "Op"
    _args: Declared

    def write(self, change: Callable[[Writing], V]) -> V:
        """Commit the op's change, with its line in the audit trail, and wait."""
        return self.engine.submit(
            lambda commit: self._op.audited_change(Writing(self.engine, self.caller, commit), self._args, change)
        ).result()


@dataclass(frozen=True)
class Op:
    name: str
    needs: str
    """Its permission: its own name, unless it is another way to do what another op does."""
    handler: Callable[[Any, Any], Any]
    kind: Literal["read", "write", "work", "step"]
    input: type[Declared]
    output: type[BaseModel]
    scope: str | None
    for_agents: bool
    audited: bool
    by_key: bool
    narrows: bool
    elsewhere: Elsewhere

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @property
    def tool_name(self) -> str:
        """As a model, an MCP client or a generated client knows it."""
        return self.name.replace("/", "_")

    @cached_property
    def _formats(self) -> dict[str, str | None]:
        return {name: each.get("format") for name, each in self.input.model_json_schema()["properties"].items()}

    def marked(self, format_: str) -> list[str]:
        """The arguments that have this JSON Schema `format`."""
        return [name for name, each in self._formats.items() if each == format_]

    def permission(self, scope: object = None) -> str:
        return f"{self.needs}:{scope}" if scope else self.needs

    def for_agent(self, agent: Agent, args: Mapping[str, Any]) -> Mapping[str, Any]:
        """Inside a task, `agent` and `domain` default to the task's own."""
        own = {"agent": agent.name, "domain": agent.domain}
        return {self.scope: own[self.scope], **args} if self.scope in own and not self.narrows else args

    def fill(self, args: Mapping[str, Any], scope: templates.Scope) -> dict[str, Any]:
        """Arguments with their templates filled."""
        return {
            name: templates.render_url(value, scope)
            if self._formats.get(name) == "uri" and isinstance(value, str)
            else templates.render(value, scope)
            for name, value in args.items()
        }

    def accept(self, caller: Caller, document: Any) -> Declared:
        """The input, if the caller may make this call and it is well formed."""
        given = document.get(self.scope) if self.scope and isinstance(document, dict) else None
        if given or not (self.narrows and caller.may_call(self.needs)):
            caller.require(self.permission(given))
        return self.input.parse(document)

    def read(self, engine: "Engine", caller: Caller, args: Declared) -> BaseModel:
        if asked := self.elsewhere(engine, args):
            return cast("BaseModel", asked.result())
        self._require_sight(engine, caller, args)
        sight = sight_of(engine, caller, self.name if self.narrows and self.scope == "agent" else None)
        try:
            with engine.store.reading(sight) as reader:
                output: BaseModel = self.handler(Reading(engine, caller, reader), args)
        except BadQuery as error:
            raise Invalid(str(error), [Problem("q", str(error))]) from None
        return output

    def read_by_key(self, call: Reading, args: Declared) -> BaseModel:
        """Within a commit, for an op that is `by_key`."""
        self._require_sight(call.engine, call.caller, args)
        output: BaseModel = self.handler(call, args)
        return output

    def write(self, call: Writing, args: Declared) -> BaseModel:
        output: BaseModel = self.audited_change(call, args, lambda call: self.handler(call, args))
        return output

    def audited_change(self, call: Writing, args: Declared, change: Callable[[Writing], V]) -> V:
        self._require_sight(call.engine, call.caller, args)
        if self.name in GUARDED:
            call.engine.service(Ownership).guard(call.commit, self.name, vars(args)["name"], call.caller.actor)
        result = change(call)
        if self.audited:
            self._audit(call, args)
        return result

    def call(self, engine: "Engine", caller: Caller, document: Any) -> BaseModel:
        """Call it from outside any task, and wait."""
        return engine.masks.hide(self._call(engine, caller, self._accept_outside_a_task(caller, document)))

    async def call_async(self, engine: "Engine", caller: Caller, document: Any) -> BaseModel:
        args = self._accept_outside_a_task(caller, document)
        if self.kind == "write":
            return engine.masks.hide(await engine.write(self._command(engine, caller, args)))
        if asked := self.elsewhere(engine, args):
            return engine.masks.hide(cast("BaseModel", await asyncio.wrap_future(asked)))
        return await asyncio.to_thread(lambda: engine.masks.hide(self._call(engine, caller, args)))

    def _call(self, engine: "Engine", caller: Caller, args: Declared) -> BaseModel:
        if self.kind == "write":
            return engine.submit(self._command(engine, caller, args)).result()
        if self.kind == "read":
            return self.read(engine, caller, args)
        output: BaseModel = self.handler(Working(engine, caller, self, args), args)
        return output

    def _accept_outside_a_task(self, caller: Caller, document: Any) -> Declared:
        if self.kind == "step":
            caller.require(self.name)
            raise Invalid(f"{self.name} runs only inside a task. Make it the `do` of an agent's subscriber.")
        return self.accept(caller, document)

    def _command(self, engine: "Engine", caller: Caller, args: Declared) -> Callable[[Commit], BaseModel]:
        return lambda commit: self.write(Writing(engine, caller, commit), args)

    def _agent_in(self, args: Declared) -> str | None:
        names_one = self.scope == "agent" or (self.scope and self.name.startswith("agent/"))
        return vars(args).get(str(self.scope)) if names_one else None

    def _require_sight(self, engine: "Engine", caller: Caller, args: Declared) -> None:
        """To the caller, an agent that it may not see is not there, and is not offered as the name that was meant."""
        roster = engine.roster
        if self.scope == "domain" and roster.hides_domain(domain := vars(args)["domain"], caller):
            raise no_such("domain", domain)
        if not roster.limited or not (name := self._agent_in(args)):
            return
        if isinstance(args, Agent):
            if roster.hides(name, caller):
                raise Conflict(f'The name "{name}" is taken. Choose another.')
        elif roster.hides(name, caller) or (name not in roster.members and roster.hidden_from(caller)):
            raise no_such("agent", name, (each.name for each in roster.seen_by(caller)))

    def _audit(self, call: Writing, args: Declared) -> None:
        (noun, _, verb), given = self.name.partition("/"), args.document()
        subject = given.get(self.scope or "name")
        journal.note(
            call.commit,
            f"audit.{noun}.{verb}",
            journal.Body.of(given),
            source="op",
            actor=call.caller.actor,
            agent=self._agent_in(args),
            subscriber=given.get("subscriber"),
            task=call.task.id if call.task else None,
            title=subject,
        )


_registered: dict[str, Op] = {}


def op(
    name: str,
    *,
    needs: str | None = None,
    scope: str | None = None,
    for_agents: bool = False,
    audited: bool = True,
    by_key: bool = False,
    narrows: bool = False,
    elsewhere: Elsewhere = lambda engine, args: None,
    gives: type[BaseModel] | None = None,
) -> Callable[[Handler], Handler]:
    """Register a function as an op. Its first argument says whether it reads, writes, works or is a task's step.

    `scope` names the input that a permission can be narrowed by. `audited=False` is for an op
    whose own event already says who did what. `by_key` is for a read that only `get`s rows, which a
    step can do in the commit that saves it. With no scope given, an op that `narrows` gives what the caller may see.
    An op that is a step saves its own result, and says here what it `gives`.
    `elsewhere` starts a read that another server must answer, or gives None if the function is to.
    """

    def register(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        context, takes = (hints[parameter] for parameter in inspect.signature(handler).parameters)
        kind: Any = {Reading: "read", Writing: "write", Working: "work"}.get(context, "step")
        output = gives or hints["return"]
        _registered[name] = Op(
            name, needs or name, handler, kind, takes, output, scope, for_agents, audited, by_key, narrows, elsewhere
        )
        return handler

    return register


@cache
def ops() -> Mapping[str, Op]:
    package = importlib.import_module(str(__package__))
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return dict(sorted(_registered.items()))


def ops_for_agents() -> dict[str, Op]:
    return {name: each for name, each in ops().items() if each.for_agents}


def named(name: str) -> Op:
    if found := ops().get(name):
        return found
    raise no_such("op", name, ops())
