"""The `op` reaction: one op, as one step."""

from typing import TYPE_CHECKING, Any

from wakeful.engine.ops.registry import ops
from wakeful.engine.refusals import NotFound
from wakeful.engine.work.outcomes import Failed
from wakeful.engine.work.scopes import scope_for
from wakeful.engine.work.steps import Step

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run


async def react(run: "Run") -> Any:
    scope, condition, reaction = await scope_for(run), run.subscriber.condition, run.subscriber.do
    if condition:
        try:
            scope["found"] = await Step(run, "if", ops()[condition.op]).take(condition.args, scope)
        except Failed as failure:
            if isinstance(failure.__cause__, NotFound):
                return {"skipped": failure.why}
            raise
        if scope["found"].get("items") == []:
            return {"skipped": f"{condition.op} found nothing."}
    return await Step(run, "do", ops()[reaction.op]).take(reaction.args, scope)
