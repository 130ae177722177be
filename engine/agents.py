"""Saving, deleting, pausing and resuming agents."""

from typing import Any

from wakeful.engine import documents, journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.refusals import Conflict
from wakeful.engine.roster import EVERYTHING, Member, path_of
from wakeful.engine.sources import schedules
from wakeful.engine.work import lifecycle
from wakeful.engine.work.batches import Batches
from wakeful.store import agents, held, tasks
from wakeful.store.agents import Declaration, Switch
from wakeful.store.schedules import Schedule


def save(commit: Commit, declared: Agent, actor: str) -> Member:
    """Make a new version, unless nothing has changed."""
    old = commit.engine.roster.members.get(declared.name)
    document = declared.document()
    if old and documents.identical(old.saved.document, document):
        return old
    _replace(commit, declared.name, document, actor)
    member = commit.engine.roster.member(declared.name)
    if old is None and declared.paused:
        switch(commit, member, None, actor, paused=True)
    return member


def require_version(commit: Commit, name: str, expected: int) -> None:
    """Refuse to save over what someone else has done meanwhile. An agent that is not there is at version 0."""
    member = commit.engine.roster.members.get(name)
    if expected == (member.saved.version if member else 0):
        return
    if member:
        what = f"is at version {member.saved.version}, not {expected}" if expected else "is already there"
        way_out = "Read it again." if expected else "Choose another name."
        raise Conflict(f'The agent "{name}" {what}: {member.saved.actor} saved it. {way_out}')
    last = agents.latest(commit, name)
    what = f"{last.actor} deleted it" if last else "there is none"
    raise Conflict(f'The agent "{name}" is not at version {expected}: {what}. Save it as a new one.')


def delete(commit: Commit, member: Member, actor: str) -> None:
    """Take an agent off the grid and cancel what it had not finished. Its history stays."""
    _replace(commit, member.name, None, actor)
    set_switch(commit, member.name, paused=False)
    held.forget_missed(commit, held.Whose(member.name))
    lifecycle.cancel(commit, tasks.unfinished(commit, member.name), "The agent was deleted.", actor)


def switch(commit: Commit, member: Member, subscriber: str | None, actor: str, *, paused: bool) -> None:
    if set_switch(commit, path_of(member.name, subscriber) if subscriber else member.name, paused=paused):
        schedules.follow(commit, member, member)
        _switched(commit, member.name, subscriber, actor, paused=paused)


def switch_everything(commit: Commit, actor: str, *, paused: bool) -> None:
    if set_switch(commit, EVERYTHING, paused=paused):
        commit.rows(Schedule)  # All in one statement, and not one for each agent.
        for member in commit.engine.roster.by_name():
            schedules.follow(commit, member, member)
        _switched(commit, None, None, actor, paused=paused)


def _replace(commit: Commit, name: str, document: dict[str, Any] | None, actor: str) -> None:
    roster = commit.engine.roster
    old, last = roster.members.get(name), agents.latest(commit, name)
    version = last.version + 1 if last else 1
    saved = commit.add(Declaration(agent=name, version=version, document=document, time=commit.now, actor=actor))
    new = roster.adopt(commit, saved)
    if old:
        commit.engine.service(Batches).follow(commit, old, new)
    for gone in (old.subscribers.keys() if old else set()) - (new.subscribers.keys() if new else set()):
        # What a pause was holding back must not be let loose by removing the subscriber.
        if new and path_of(name, gone) in roster.paused:
            held_back = [task for task in tasks.unfinished(commit, name) if task.subscriber == gone]
            lifecycle.cancel(commit, held_back, "Its subscriber was removed while paused.", actor)
        set_switch(commit, path_of(name, gone), paused=False)
    schedules.follow(commit, old, new)
    if old and new and (old.declared.model, old.declared.budget) != (new.declared.model, new.declared.budget):
        for task in tasks.blocked(commit, ("model", "budget"), name):
            lifecycle.nudge(commit, task)


def _switched(commit: Commit, agent: str | None, subscriber: str | None, actor: str, *, paused: bool) -> None:
    status = "paused" if paused else "resumed"
    body = journal.Body.of({"agent": agent, "subscriber": subscriber, "status": status, "was": None, "why": None})
    journal.publish(commit, "agent.status_changed", body, source="op", actor=actor, agent=agent, subscriber=subscriber)
    if not paused:
        commit.engine.service(Batches).tick(commit)


def set_switch(commit: Commit, name: str, *, paused: bool) -> bool:
    """True if that changed it."""
    switches = commit.engine.roster.paused
    if paused == (name in switches):
        return False
    if paused:
        commit.add(Switch(name=name, since=commit.now))
    else:
        commit.delete(commit.need(Switch, name))
    commit.keep(switches, name, commit.now if paused else None)
    return True
