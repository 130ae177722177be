"""A chain of causes, drawn as cards that lead one to the next."""

import streamlit as st

from wakeful.pages.widgets import layout, literal, session
from wakeful.pages.widgets.session import Item

_MOST_EFFECTS = 8
_LONGEST_TITLE = 70
_WIDTH = 170


def draw(parts: list[Item]) -> None:
    causes, effects = ([part for part in parts if (part["kind"] == "effect") is wanted] for wanted in (False, True))
    with st.container(key="chain", horizontal=True, vertical_alignment="center", gap="xsmall"):
        for position, part in enumerate([*causes, *effects[:_MOST_EFFECTS]]):
            # One box, so that a line never ends on an arrow.
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width="content"):
                if position:
                    st.markdown(f":gray[:material/{'add' if position > len(causes) else 'arrow_forward'}:]", width=18)
                with st.container(border=True, gap="xxsmall", width=_WIDTH):
                    _card(part)
    if (more := len(effects) - _MOST_EFFECTS) > 0:
        literal.quiet(f"And {literal.counted(more, 'more request')}.")


def _card(part: Item) -> None:
    title = part["title"][:_LONGEST_TITLE] + "…" * (len(part["title"]) > _LONGEST_TITLE)
    match part["kind"]:
        case "event":
            session.link("event", f"Event {part['id']}", ":material/bolt:", id=part["id"])
            literal.text(title, quiet=part["topic"])
        case "task":
            session.link("task", f"Task {part['id']}", ":material/checklist:", id=part["id"])
            literal.text(part["agent"], quiet=title)
        case "effect":
            session.link("task", "Request", ":material/send:", id=part["task"])
            literal.text(title)
        case _:
            literal.quiet(title)
    if part["status"]:
        layout.status(part["status"])
