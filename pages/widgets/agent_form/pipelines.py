"""A pipeline, step by step, under its graph."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile
from typing import Any

import streamlit as st

from wakeful.engine import json_schemas
from wakeful.engine.declarations.reaction import PipelineStep
from wakeful.engine.ops.registry import Op, ops_for_agents
from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import graph, literal, rows
from wakeful.pages.widgets.agent_form import calls, instructions, quoting
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form, number_or_text, one_of

_OF_ANY_STEP = ("if", "needs", "for_each", "parallel", "retry", "on_error")
_ON_ERROR = {"fail": "Fail the task", "continue": "Go on with the other steps"}


def edit(form: Form, offers: Offers) -> None:
    saved = form.saved.get("pipeline") or {}
    drawing = st.container()
    with form.field("pipeline"), st.container():
        steps = rows.named(form, "pipeline", "step", saved, partial(_step, offers=offers), least=1)
        form.put("pipeline", steps, touched=True)
        if not steps:
            raise Invalid("A pipeline needs a step. Add one.")
    with drawing:
        with suppress(Invalid):  # The check of the whole agent says why, beside the field.
            graph.draw({name: _drawable(step) for name, step in steps.items()})
        literal.quiet("A step waits for those that it quotes. Steps that do not wait for each other run side by side.")


def _drawable(step: dict[str, Any]) -> dict[str, Any]:
    """A model's step has its place in the graph before it has an instruction."""
    return step if step.get("op") else {"model": "…", **step}


def _step(form: Form, steps: Mapping[str, Form], offers: Offers) -> None:
    op = partial(calls.edit, label="Op", secrets=offers.secrets)
    one_of(form, "This step is", {"op": ("An op", op), "model": ("A model", instructions.edit)}, _OF_ANY_STEP)
    # In a container of its own, so that the fields below keep their place when it comes.
    with st.container():
        above = takewhile(lambda each: each[1] is not form, steps.items())
        paths = [("steps", name, *path.split(".")) for name, each in above for path in _gives(each.document, offers)]
        quoting.offer("An earlier step's field to quote", paths, f"{form.key}#quote", leading=1)
    others = [name for name, each in steps.items() if each is not form]
    is_used = any(map(form.saved.get, _OF_ANY_STEP))
    form.folded("When it runs, and if it fails", lambda: _more(form, others), expanded=is_used)


def _more(form: Form, others: list[str]) -> None:
    left, right = st.columns(2)
    with left:
        about = "An expression with no braces. If it is false the step is skipped, and so are those that wait for it."
        form.text("if", "Only if", placeholder="steps.deal.cents > 1000", help=about)
        about = "It runs once for each, and can quote `{{ item }}` and `{{ index }}`."
        example = "{{ steps.deals.items }}"
        form.text("for_each", "For each item of", read=calls.json_or_text, placeholder=example, help=about)
    with right:
        form.choices("needs", "Also wait for", others, placeholder="Only the steps that it quotes")
        usual = str(PipelineStep.model_fields["parallel"].default)
        form.text("parallel", "Items at once", read=number_or_text, placeholder=usual)
    form.choice("on_error", "If it fails", _ON_ERROR, "fail", format_func=_ON_ERROR.get)
    form.part("retry", "Retry it otherwise than the subscriber says", calls.edit_retry)


def _gives(step: Mapping[str, Any], offers: Offers) -> Iterator[str]:
    """The dotted paths in a step's result, as far as they can be known before it runs."""
    if step.get("for_each") is not None:
        yield "items"
    elif op := ops_for_agents().get(step.get("op") or ""):
        if op.name in ("record/get", "record/put", "record/patch", "record/delete"):
            yield from offers.fields(f"record.{step.get('args', {}).get('collection')}.created")
        yield from _result_of(op)
    else:
        yield from json_schemas.paths_in(step["output"]) if step.get("output") else ["text"]
    if step.get("on_error") == "continue":
        yield "error"
    if step.get("if"):
        yield "skipped"


@cache
def _result_of(op: Op) -> list[str]:
    return list(op.output.model_json_schema(mode="serialization").get("properties", ()))
