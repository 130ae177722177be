"""Ops on subscribers."""

from datetime import datetime
from graphlib import TopologicalSorter
from typing import Any

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.reaction import Action, PipelineStep, Reaction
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
from wakeful.engine.routing.templates import Scope, as_template, holds, names_in, render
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
    """The name of one in the declaration."""


class Tried(View):
    verdict: Word
    why: str
    title: str | None = None
    once: str | None = None
    thread: str | None = None
    args: dict[str, Any] | None = None
    """The arguments, instruction or input of `do`, filled; or those of each step, by name.

    What waits on more than the event is left as written. A step may instead give `skipped` or `error`.
    """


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
        args = _filled(trial.agent, subscriber.do, scope_of(event, [event]))
    except Invalid as invalid:
        return Tried(verdict="error", why=invalid.message)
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


def _filled(agent: Agent, reaction: Reaction, scope: Scope) -> dict[str, Any]:
    if reaction.pipeline is None:
        return _filled_action(agent, "do", reaction, scope)
    steps, unsure = reaction.pipeline, set[str]()
    filled = {}
    for name in TopologicalSorter({name: step.after for name, step in steps.items()}).static_order():
        step = steps[name]
        if step.condition or step.for_each is not None or unsure.intersection(step.after):
            unsure.add(name)
        try:
            filled[name] = _filled_step(agent, f"do.pipeline.{name}", step, scope)
        except Invalid as invalid:
            # The task would fail only if this step is sure to run, and is not excused.
            if name not in unsure and step.on_error == "fail":
                raise
            filled[name] = {"error": invalid.message}
    return {name: filled[name] for name in steps}


def _filled_step(agent: Agent, key: str, step: PipelineStep, scope: Scope) -> dict[str, Any]:
    try:
        if step.condition and _is_known(as_template(step.condition)) and not holds(step.condition, scope):
            return {"skipped": True}
        items = render(step.for_each, scope) if _is_known(step.for_each) else step.for_each
    except TemplateError as error:
        raise Invalid(f"{key}: {error}") from None
    return ({} if step.for_each is None else {"for_each": items}) | _filled_action(agent, key, step, scope)


def _filled_action(agent: Agent, key: str, action: Action, scope: Scope) -> dict[str, Any]:
    args: dict[str, Any] = {"model": action.model} if action.model else action.args or getattr(action, "input", {})
    known = {name: value for name, value in args.items() if _is_known(value)}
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


def _is_known(template: Any) -> bool:
    return names_in(template) <= {"event", "events"}
