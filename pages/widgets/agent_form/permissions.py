"""The ops that an agent may call, each perhaps narrowed to a scope."""

from collections.abc import Iterator, Mapping
from typing import Any

import streamlit as st

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.holdings import permissions_of
from wakeful.engine.ops.registry import ops_for_agents
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import layout, literal, rows
from wakeful.pages.widgets.agent_form import calls
from wakeful.pages.widgets.form import Entries, Form, select, switch, text_box

_WAYS = {"needed": "Just what its subscribers need", "chosen": "The ops chosen here"}


def edit(form: Form) -> None:
    saved = form.saved.get("permissions")
    literal.quiet("A model's tools are exactly these ops. An agent always holds its own desk, tasks and knowledge.")
    needed = _needed(form.document)
    if switch(form, "permissions", "It may call", _WAYS, "needed" if saved is None else "chosen") == "needed":
        form.put("permissions", None, touched=saved is not None, blank=True)
        literal.quiet(f"At present: {', '.join(needed)}." if needed else "")
        return
    entries = form.entries("permissions", len(saved or ()))
    with form.field("permissions"), st.container(gap="xsmall"):
        chosen = list(_rows(form, entries, saved or []))
        entries.add_button("Add a permission")
    form.put("permissions", chosen, touched=True)
    held = Caller("", tuple(chosen))
    if lacking := [each for each in needed if not held.holds(each)]:
        with layout.notice("permissions", f"Its subscribers also need {', '.join(lacking)}."):
            st.button("Allow that", on_click=entries.add, args=tuple(lacking))


def _needed(agent: Mapping[str, Any]) -> tuple[str, ...]:
    try:
        return permissions_of(
            Agent.parse({"name": agent.get("name") or "new", "subscribers": agent.get("subscribers", [])})
        )
    except Invalid:  # Not known until its subscribers are finished.
        return ()


def _rows(form: Form, entries: Entries, saved: list[str]) -> Iterator[str]:
    ops, count = ops_for_agents(), 0
    for position, number in enumerate(entries):
        was, _, scope = (saved[number] if number < len(saved) else entries.start_of(number)).partition(":")
        row, labels = Form(f"{form.key}/permissions/{number}", {}), rows.labelled_once(position)
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            hint = "Pick an op, or type a pattern such as record/*"
            widget = row.widget("op") | labels
            name = select(
                "Permission", ops, was, format_func=calls.title_of, accept_new_options=True, placeholder=hint, **widget
            )
            narrowed_by = ops[name].scope if name in ops and not (scope and name == was) else "scope"
            example = f"Any {narrowed_by}" if narrowed_by else "It has no scope"
            widget = row.widget("scope") | labels
            scope = text_box("Only for", scope, placeholder=example, disabled=not narrowed_by, width=260, **widget)
            entries.remove_button(number)
        if name:
            form.problems.place(f"{form.path_of('permissions')}[{count}]")
            count += 1
            yield f"{name}:{scope}" if scope and narrowed_by else name
