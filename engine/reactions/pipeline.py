"""A pipeline: a graph of steps, each started as soon as those that it needs are over."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from wakeful.engine.declarations.reaction import PipelineStep
from wakeful.engine.reactions.model import turns
from wakeful.engine.refusals import Invalid
from wakeful.engine.routing import templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.engine.routing.templates import Scope
from wakeful.engine.work.steps import Step, side_by_side
from wakeful.store import tasks

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run

MOST_ITEMS = 10_000


class Seen(dict[str, Any]):
    """A step's result as later steps see it: they can always ask for its `error`, and whether it was `skipped`."""

    def get(self, key: str, default: Any = None, /) -> Any:
        return super().get(key, {"error": None, "skipped": False}.get(key, default))

    @classmethod
    def of(cls, step: tasks.Step) -> "Seen":
        if step.status == "done":
            return cls(step.result)
        return cls({"skipped": True} if step.status == "skipped" else {"error": step.error})


async def carry_out(run: "Run", declared: Mapping[str, PipelineStep], scope: Scope) -> dict[str, Any]:
    """Gives each step's result, by name."""
    ended = {name: asyncio.Event() for name in declared}
    over: dict[str, tasks.Step] = {}
    earlier: dict[str, dict[str, Seen]] = {}
    """For each step that is over, its result and those that it could see."""

    async def follow(name: str, node: PipelineStep) -> None:
        try:
            for need in node.after:
                await ended[need].wait()
                if need not in over:
                    return
            # Only those that it waited for, or what it saw would depend on timing.
            seen = {each: result for need in node.after for each, result in earlier[need].items()}
            unasked = (need for need in node.after if (need, "skipped") not in node.mentions)
            is_cut_off = any(over[need].status == "skipped" for need in unasked)
            over[name] = await _Node(run, name, node, {**scope, "steps": seen}).take(is_cut_off=is_cut_off)
            earlier[name] = {**seen, name: Seen.of(over[name])}
        finally:
            ended[name].set()

    await side_by_side((partial(follow, *each) for each in declared.items()), len(declared))
    return {name: dict(earlier[name][name]) for name in declared}


class _Node:
    """One declared step, which is many if it has `for_each`."""

    def __init__(self, run: "Run", name: str, declared: PipelineStep, scope: Scope) -> None:
        self._run, self._name, self._declared, self._scope = run, name, declared, scope
        condition = declared.condition and templates.as_template(declared.condition)
        self._judges_items = bool(templates.names_in(condition) & {"item", "index"})

    async def take(self, *, is_cut_off: bool) -> tasks.Step:
        whole = self._step(self._name)
        if is_cut_off:
            return await whole.take(partial(whole.finish, None, "skipped"))
        if self._declared.for_each is None:
            return await self._take_one(whole, self._scope, judged=True)
        try:
            wanted = whole.is_over or self._judges_items or self._holds(self._scope)
            items = self._items() if wanted and not whole.is_over else []
        except (TemplateError, Invalid) as error:
            return await whole.take(partial(_raise, error))
        results: dict[int, tasks.Step] = {}

        async def take_item(index: int, item: Any) -> None:
            step, scope = self._step(f"{self._name}[{index}]"), {**self._scope, "item": item, "index": index}
            results[index] = await self._take_one(step, scope, judged=self._judges_items)

        await side_by_side((partial(take_item, *each) for each in enumerate(items)), self._declared.parallel)
        gathered = _gathered([results[index] for index in range(len(items))])
        return await whole.take(partial(whole.finish, *((gathered, "done") if wanted else (None, "skipped"))))

    async def _take_one(self, step: Step, scope: Scope, *, judged: bool) -> tasks.Step:
        try:
            # One that has begun, perhaps with a card, is not judged again.
            if judged and not (step.saved and step.saved.status != "failed") and not self._holds(scope):
                return await step.take(partial(step.finish, None, "skipped"))
        except TemplateError as error:
            return await step.take(partial(_raise, error))
        if self._declared.model:
            return await turns.converse(step, self._declared, scope)
        return await step.call(self._declared.args, scope)

    def _step(self, name: str) -> Step:
        declared = self._declared
        return Step(self._run, name, declared.op or "model", declared.on_error == "continue", retry=declared.retry)

    def _holds(self, scope: Scope) -> bool:
        try:
            return self._declared.condition is None or templates.holds(self._declared.condition, scope)
        except TemplateError as error:
            raise TemplateError(f"if: {error}") from None

    def _items(self) -> list[Any]:
        items = templates.render(self._declared.for_each, self._scope)
        if not isinstance(items, list):
            raise Invalid(f"for_each must give a list, and {self._declared.for_each} does not.")
        if len(items) > MOST_ITEMS:
            raise Invalid(f"for_each gives {len(items):,} items, and the most is {MOST_ITEMS:,}.")
        return items


def _gathered(items: list[tasks.Step]) -> dict[str, Any]:
    errors = [each.error for each in items if each.error]
    failed = {"error": f"{len(errors):,} of {len(items):,} items failed. The first: {errors[0]}"} if errors else {}
    return {"items": [dict(Seen.of(each)) for each in items], **failed}


async def _raise(error: Exception) -> None:
    raise error
