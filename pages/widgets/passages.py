"""Outside text of any length, such as a message or a note: literal, and never cut short."""

import re

import streamlit as st

from wakeful.pages.widgets import literal

# As much as `literal.text` shows whole, ending at a line's end if it can.
_PIECE = re.compile(r"(.{1,2000})(?:\n|\Z)|(.{1,2000})", re.DOTALL)


def draw(text: str) -> None:
    with st.container(gap=None):
        for lines, part_of_a_line in _PIECE.findall(text):
            literal.text(lines or part_of_a_line)
