"""What a model was told, said and did, read as a conversation."""

from functools import partial
from math import inf

import streamlit as st

from wakeful.engine import documents
from wakeful.pages.widgets import excerpts, layout, literal, session
from wakeful.pages.widgets.form import select
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import timeline

_LONGEST_PROSE = 2000
_LONGEST_ARGUMENTS = 300
_PLACES: dict[str, tuple[float, ...]] = {"brief": (0,), "ask": (inf,), "": (inf, inf)}


def draw(task: Item, conversations: list[str]) -> None:
    whole = (
        select("Step", conversations, conversations[0], key="conversation") if conversations[1:] else conversations[0]
    )
    page, pager = timeline.page_of(task, f"transcript {task['id']} {whole}", within=whole)
    # A tool's result may be large, so it is read only when it is opened.
    spoken = [step["name"] for step in page["steps"] if step["op"] in ("brief", "model") and step["status"] == "done"]
    said = {step["name"]: step for step in session.items("task/steps", id=task["id"], names=spoken)}
    for step in sorted(page["steps"], key=partial(_place, whole)):
        if step["name"] == whole:
            _answer(task, step)
        elif step["name"] in said:
            (_brief if step["op"] == "brief" else _turn)(said[step["name"]])
        else:
            _call(task, step)
    pager.buttons(page["next"])


def _place(whole: str, step: Item) -> tuple[float, ...]:
    """A turn's calls follow it in the order that it made them, whenever each ended."""
    part = step["name"].removeprefix(whole).removeprefix(".")
    return _PLACES.get(part) or tuple(int(each) for each in part.split(".") if each.isdecimal())


def _brief(step: Item) -> None:
    with st.chat_message("task", avatar=":material/assignment:"):
        literal.quiet("The task, as the model was given it")
        excerpts.show(step["result"]["text"], step["name"])


def _turn(step: Item) -> None:
    name = step["name"]
    with st.chat_message("model", avatar=":material/psychology:"):
        literal.quiet(", ".join([f"The model, turn {name.rpartition('.')[2]}", *timeline.spent(step)]))
        if system := (step["input"] or {}).get("system"):
            layout.panel("Its instructions", f"system-{name}", partial(excerpts.show, system, f"{name}-system"))
        for line in step["log"] or ():
            literal.quiet(line)
        if len(text := step["result"]["text"] or "") > _LONGEST_PROSE:
            excerpts.show(text, name)
        elif text:
            literal.text(text)
        for call in step["result"]["calls"]:
            args = call["args"] if isinstance(call["args"], str) else documents.dump(call["args"]).decode()
            cut = args[:_LONGEST_ARGUMENTS] + "…" * (len(args) > _LONGEST_ARGUMENTS)
            literal.text(f"Calls {call['tool']}", strong=True, quiet=cut)


def _call(task: Item, step: Item) -> None:
    with st.chat_message("tool", avatar=":material/build:"):
        with st.container(horizontal=True, vertical_alignment="center"):
            literal.text(step["op"], quiet=step["error"])
            timeline.status(step)
        if step["status"] != "running":
            layout.panel("Input and output", f"call-{step['name']}", partial(timeline.documents_of, task, step["name"]))


def _answer(task: Item, step: Item) -> None:
    with st.chat_message("outcome", avatar=":material/flag:"):
        with st.container(horizontal=True, vertical_alignment="center"):
            literal.text("How it ended", strong=True, quiet=step["error"])
            timeline.status(step)
        for saved in session.items("task/steps", id=task["id"], names=[step["name"]]):
            if saved["result"] is not None:
                excerpts.show(saved["result"], step["name"])
