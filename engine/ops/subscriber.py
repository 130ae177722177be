"""Ops on subscribers."""

from datetime import datetime
from typing import Any

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.reaction import Action
from wakeful.engine.declarations.values import Name
from wakeful.engine.holdings import acting_as
from wakeful.engine.insight.grid import next_wakes
from wakeful.engine.insight.review import review
from wakeful.engine.insight.wording import wake_in_words
from wakeful.engine.ops.event import routed_event
from wakeful.engine.ops.registry import Reading, op, ops
from wakeful.engine.ops.shapes import ById, Listing, Page, View, page_of_views
from wakeful.engine.refusals import Invalid, Refusal, no_such
from wakeful.engine.roster import path_of, pattern_of
from wakeful.engine.routing.jinja import TemplateError
from wakeful.engine.routing.templates import Scope, names_in, render
from wakeful.engine.routing.topics import overlap
from wakeful.engine.routing.verdicts import Word, judge, scope_of, title_of_batch


class SubscriberView(View):
    agent: str
    name: str
    trigger: dict[str, Any]
    wakes: str
    """The trigger in words."""
    paused: bool
    next_at: datetime | None
    """Its next slot, or when its open batch is due."""


class Trial(ById):
    """`id` is the event to try it on."""

    agent: Agent
    """A declaration, which need not have been saved."""
    subscriber: Name


class Tried(View):
    verdict: Word
    why: str
    title: str | None = None
    once: str | None = None
    thread: str | None = None
    args: dict[str, Any] | None = None
    """The arguments of `do`, filled, or of each step by name. What waits on more than the event is left as written."""


@op("subscriber/preview")
def preview(call: Reading, trial: Trial) -> Tried:
    """What a subscriber would make of a real event: its verdict, and its templates filled. Nothing runs."""
    call.caller.require("event/get")
    review(call.engine, call.reader, trial.agent)
    subscribers, event = {each.name: each for each in trial.agent.subscribers}, routed_event(call, trial)
    if not (subscriber := subscribers.get(trial.subscriber)):
        raise no_such("subscriber", trial.subscriber, subscribers)
    if not overlap(pattern := pattern_of(trial.agent.name, subscriber), event.topic):
        return Tried(verdict="filtered", why=f"{event.topic} does not match {pattern}.")
    account = call.engine.roster.accounts.get(trial.agent.run_as or "")
    verdict = judge(trial.agent, acting_as(trial.agent, account).caller, subscriber, event)
    titled = title_of_batch(subscriber, 1, lambda: [event]) if verdict.word == "batched" else verdict
    if titled.word != "woke":
        return Tried(verdict=titled.word, why=titled.why)
    try:
        filled = {
            key: _filled(trial.agent, key, each, scope_of(event, [event]))
            for key, each in subscriber.do.actions.items()
        }
    except Invalid as invalid:
        return Tried(verdict="error", why=invalid.message)
    args = {key.rpartition(".")[2]: each for key, each in filled.items()} if subscriber.do.pipeline else filled["do"]
    return Tried(
        verdict=verdict.word, why=verdict.why, title=titled.title, once=verdict.once, thread=titled.thread, args=args
    )


@op("subscriber/list", for_agents=True)
def list_subscribers(call: Reading, listing: Listing) -> Page[SubscriberView]:
    """Every agent's subscribers."""
    roster = call.engine.roster
    next_at = next_wakes(call.reader, roster)
    views = [
        SubscriberView(
            agent=member.name,
            name=name,
            trigger=subscriber.trigger.document(),
            wakes=wake_in_words(subscriber),
            paused=roster.is_paused(member.name, name),
            next_at=next_at.get(path_of(member.name, name)),
        )
        for member in roster.seen_by(call.caller)
        for name, subscriber in member.subscribers.items()
    ]
    return page_of_views(call.reader, views, SubscriberView, listing)


def _filled(agent: Agent, key: str, action: Action, scope: Scope) -> dict[str, Any]:
    args: dict[str, Any] = {"model": action.model} if action.model else action.args or getattr(action, "input", {})
    known = {name: value for name, value in args.items() if names_in(value) <= {"event", "events"}}
    try:
        if action.op is None:
            return args | dict(render(known, scope))
        called = ops()[action.op]
        filled = args | called.fill(known, scope)
        if known == args:
            called.input.parse(called.for_agent(agent, filled))
    except (TemplateError, Refusal) as error:
        raise Invalid(f"{key}: {error}") from None
    return filled
