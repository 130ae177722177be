"""Ops that pause and resume: a subscriber, an agent, or everything at once."""

from datetime import datetime
from typing import Self

from pydantic import model_validator

from wakeful.engine import agents
from wakeful.engine.backups.restored import Restored
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Nothing, View
from wakeful.engine.refusals import Conflict, no_such
from wakeful.engine.roster import EVERYTHING
from wakeful.engine.work import requests
from wakeful.store import held
from wakeful.store.held import Whose


class Switching(ByName):
    subscriber: Name | None = None
    """Default: the whole agent."""


class WhoseMissed(Declared):
    name: Name | None = None
    """The agent. Default: every agent."""
    subscriber: Name | None = None
    """Default: every one."""

    @model_validator(mode="after")
    def _of_an_agent(self) -> Self:
        if self.subscriber and not self.name:
            raise ValueError("A subscriber needs its agent's name.")
        return self


class Resuming(Declared):
    moved: bool = False
    """After a restore: the original did nothing once the backup was taken, so its work needs no new sign-offs."""


class Resumed(View):
    missed: int
    """How many events that it wanted went by. `agent/replay` runs them, and `agent/dismiss` lets them go."""


class Replayed(Resumed):
    tasks: int


class ServerStatus(View):
    paused_since: datetime | None
    restored_from: datetime | None
    """When its backup was taken, if it was restored and has not been resumed since."""
    missed: int


@op("agent/pause", scope="name")
def pause(call: Writing, args: Switching) -> Empty:
    """Stop new tasks, and hold those that are waiting. A run under way finishes."""
    _switch(call, args, paused=True)
    return Empty()


@op("agent/resume", scope="name")
def resume(call: Writing, args: Switching) -> Resumed:
    """Go on from now. Events that went by in the pause are counted, and make no tasks by themselves."""
    _switch(call, args, paused=False)
    return Resumed(missed=held.count_missed(call.commit, _unpaused(call, args.name, args.subscriber)))


@op("agent/replay", scope="name")
def replay(call: Writing, args: WhoseMissed) -> Replayed:
    """Run the events that went by in a pause, oldest first. Call it again while any are still `missed`."""
    if call.engine.roster.is_paused(args.name or "", args.subscriber or ""):
        raise Conflict("It is still paused. Resume it first.")
    whose = _unpaused(call, _known(call, args), args.subscriber)
    made = requests.replay(call.commit, whose, call.caller.actor)
    return Replayed(tasks=made, missed=held.count_missed(call.commit, whose))


@op("agent/dismiss", scope="name")
def dismiss(call: Writing, args: WhoseMissed) -> Empty:
    """Let the events that went by in a pause go. They stay in the log."""
    hidden = list(call.engine.roster.hidden_from(call.caller))
    held.forget_missed(call.commit, Whose(_known(call, args), args.subscriber, but=hidden))
    return Empty()


@op("server/pause")
def pause_everything(call: Writing, args: Nothing) -> Empty:
    """Pause every agent at once. Events are still accepted and kept."""
    agents.switch_everything(call.commit, call.caller.actor, paused=True)
    return Empty()


@op("server/resume")
def resume_everything(call: Writing, args: Resuming) -> Resumed:
    """Undo `server/pause`, or the pause after a restore. An agent that was paused by itself stays so."""
    call.engine.service(Restored).resume(call.commit, moved=args.moved)
    agents.switch_everything(call.commit, call.caller.actor, paused=False)
    return Resumed(missed=held.count_missed(call.commit, _unpaused(call)))


@op("server/status", for_agents=True)
def status(call: Reading, args: Nothing) -> ServerStatus:
    """Whether everything is paused, as after a restore, and how many events wait to be run or dismissed."""
    restored = call.engine.service(Restored).unresumed
    return ServerStatus(
        paused_since=call.engine.roster.paused.get(EVERYTHING),
        restored_from=restored.taken_at if restored else None,
        missed=held.count_missed(call.reader, _unpaused(call)),
    )


def _switch(call: Writing, args: Switching, *, paused: bool) -> None:
    member = call.engine.roster.member(args.name)
    if args.subscriber and args.subscriber not in member.subscribers:
        raise no_such("subscriber", args.subscriber, member.subscribers)
    agents.switch(call.commit, member, args.subscriber, call.caller.actor, paused=paused)


def _unpaused(call: Reading | Writing, agent: str | None = None, subscriber: str | None = None) -> Whose:
    """What went by an agent that is still paused by itself waits for that agent's own resume."""
    return Whose(agent, subscriber, but=[*call.engine.roster.paused, *call.engine.roster.hidden_from(call.caller)])


def _known(call: Writing, args: WhoseMissed) -> str | None:
    return call.engine.roster.member(args.name).name if args.name else None
