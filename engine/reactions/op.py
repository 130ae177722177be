"""The `op` reaction: one op, as one step."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from wakeful.engine.declarations.subscriber import Reaction
from wakeful.engine.ops.registry import ops, ops_for_agents
from wakeful.engine.refusals import Problem, did_you_mean
from wakeful.engine.routing import templates
from wakeful.engine.routing.paths import follow
from wakeful.engine.routing.verdicts import scope_of
from wakeful.engine.work.steps import Step

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run


async def react(run: "Run") -> Any:
    reaction = run.subscriber.do
    return await Step(run, "do", ops()[reaction.op]).take(reaction.args, scope_of(run.event))


def permissions_needed(reaction: Reaction) -> list[str]:
    """The least that lets it run. Where a template fills the scope, any value may turn up."""
    op = ops().get(reaction.op)
    if op is None:
        return []
    scope = str(reaction.args.get(op.scope) or "") if op.scope else ""
    return [op.permission("" if "{%" in scope else templates.PLACEHOLDER.sub("*", scope))]


def problems(reaction: Reaction) -> Iterator[Problem]:
    """What is wrong whatever the event. A templated argument is checked when it has been filled."""
    allowed = ops_for_agents()
    if reaction.op not in allowed:
        why = "cannot be called by an agent." if reaction.op in ops() else "is not an op."
        hint = did_you_mean(reaction.op, allowed) or f" An agent can call {', '.join(allowed)}."
        yield Problem("op", f'"{reaction.op}" {why}{hint}')
        return
    op = allowed[reaction.op]
    for name, value in reaction.args.items():
        # Filled from an event, a condition would be that event's text run as an expression.
        if name in op.marked("condition") and templates.is_template(value):
            yield Problem(f"args.{name}", templates.NO_BRACES)
        if name in op.marked("uri") and "{%" in str(value):
            yield Problem(f"args.{name}", "A URL may hold {{ … }}, but not {% … %}.")
    try:
        op.input.model_validate(reaction.args)
    except ValidationError as error:
        for each in error.errors():
            given = follow(reaction.args, map(str, each["loc"]))
            if each["type"] == "extra_forbidden" or not each["loc"] or not _awaits_data(given):
                field, message = op.input.problem(each)
                yield Problem(f"args.{field}".rstrip("."), message)


def _awaits_data(value: Any) -> bool:
    return any(map(templates.is_template, templates.texts_in(value)))
