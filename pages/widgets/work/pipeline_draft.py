"""The pipeline that a model's run could become, and the way to put it in the model's place."""

import streamlit as st

from wakeful.engine.packages import yaml
from wakeful.engine.refusals import NotFound, Refusal
from wakeful.pages.widgets import graph, literal, session
from wakeful.pages.widgets.session import Item


@st.dialog("A pipeline from this run", width="large")
def show(task: Item) -> None:
    try:
        draft = session.call("task/draft", id=task["id"])
    except Refusal as refusal:
        literal.alert(refusal.message, "info")
        return
    literal.text("It makes the same calls with each new event's values, and costs no tokens. Nothing is saved yet.")
    graph.draw(draft["pipeline"])
    literal.text("Before you save it", strong=True)
    with st.container(gap="xsmall"):
        for note in draft["notes"]:
            literal.text(f"• {note}")
    text = yaml.dump({"do": {"pipeline": draft["pipeline"]}})
    literal.code(text, short=True)
    if why_not := _why_no_form(draft):
        literal.alert(why_not, "info")
        st.download_button("Download YAML", text, "pipeline.yaml", on_click="ignore", icon=":material/download:")
    elif st.button("Open in the agent's form", type="primary", icon=":material/edit:"):
        session.go("edit", name=draft["agent"], draft=task["id"])


def _why_no_form(draft: Item) -> str | None:
    name, subscriber = draft["agent"], draft["subscriber"]
    try:
        agent = session.call("agent/get", name=name)
    except NotFound:
        return f'"{name}" has been deleted. Give this to a subscriber of another agent.'
    if package := agent["package"]:
        return f'The package "{package}" owns this agent. In its file, give this to the subscriber "{subscriber}".'
    return None
