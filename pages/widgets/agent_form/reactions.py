"""What a subscriber does: one op, a model, a pipeline of those, or a workflow."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from wakeful.pages.widgets import literal
from wakeful.pages.widgets.agent_form import calls, instructions, pipelines, workflows
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form, one_of

_OF_ONE = "Any text can quote the event, as in {{ event.data.issue.title }}."
_OF_A_BATCH = "Any text can quote the batch's events, as in {{ events | length }}."


def edit(form: Form, offers: Offers, *, batched: bool) -> None:
    kinds: Mapping[str, tuple[str, Callable[[Form], None]]] = {
        "op": ("One op", partial(calls.edit, label="Then", secrets=offers.secrets)),
        "model": ("A model", instructions.edit),
        "pipeline": ("A pipeline", partial(pipelines.edit, offers=offers)),
        "workflow": ("A workflow", partial(workflows.edit, offers=offers)),
    }
    about = "One op, such as a request; an instruction to its model; steps of both; or Python in a package."
    with st.container():
        one_of(form, "It reacts with", kinds, help=about)
        literal.quiet(_OF_A_BATCH if batched else _OF_ONE)
        form.problems.place(form.path)
