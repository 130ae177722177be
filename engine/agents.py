"""Saving, deleting, pausing and resuming agents."""

from typing import Any

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.roster import Member, path_of
from wakeful.engine.sources import schedules
from wakeful.engine.work import lifecycle
from wakeful.store import agents, tasks
from wakeful.store.agents import Declaration, Switch


def save(commit: Commit, declared: Agent, actor: str) -> Member:
    """Make a new version, unless nothing has changed."""
    old = commit.engine.roster.members.get(declared.name)
    document = declared.document()
    if old and repr(old.saved.document) == repr(document):  # `==` would take 1 for true.
        return old
    _replace(commit, declared.name, document, actor)
    member = commit.engine.roster.member(declared.name)
    if old is None and declared.paused:
        switch(commit, member, None, paused=True)
    return member


def delete(commit: Commit, member: Member, actor: str) -> None:
    """Take an agent off the grid and cancel what it had not finished. Its history stays."""
    _replace(commit, member.name, None, actor)
    _set_switch(commit, member.name, paused=False)
    lifecycle.cancel(commit, tasks.unfinished(commit, member.name), "The agent was deleted.", actor)


def switch(commit: Commit, member: Member, subscriber: str | None, *, paused: bool) -> None:
    _set_switch(commit, path_of(member.name, subscriber) if subscriber else member.name, paused=paused)
    schedules.follow(commit, member, member)


def _replace(commit: Commit, name: str, document: dict[str, Any] | None, actor: str) -> None:
    roster = commit.engine.roster
    old, old_version, last = roster.members.get(name), roster.version, agents.latest(commit, name)
    version = last.version + 1 if last else 1
    saved = commit.add(Declaration(agent=name, version=version, document=document, time=commit.now, actor=actor))
    new = None if document is None else Member(saved)
    roster.put(name, new, saved.id)
    commit.after_rollback.append(lambda: roster.put(name, old, old_version))
    for gone in (old.subscribers.keys() if old else set()) - (new.subscribers.keys() if new else set()):
        # What a pause was holding back must not be let loose by removing the subscriber.
        if new and path_of(name, gone) in roster.paused:
            held_back = [task for task in tasks.unfinished(commit, name) if task.subscriber == gone]
            lifecycle.cancel(commit, held_back, "Its subscriber was removed while paused.", actor)
        _set_switch(commit, path_of(name, gone), paused=False)
    schedules.follow(commit, old, new)


def _set_switch(commit: Commit, name: str, *, paused: bool) -> None:
    switches = commit.engine.roster.paused
    if paused and name not in switches:
        commit.add(Switch(name=name, since=commit.now))
        commit.keep(switches, name, commit.now)
    elif not paused and name in switches:
        commit.delete(commit.need(Switch, name))
        commit.keep(switches, name, None)
