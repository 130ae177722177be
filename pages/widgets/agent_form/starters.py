"""The templates that an agent can start from, as cards."""

import streamlit as st

from wakeful.pages.widgets import literal, session

_ACROSS = 3


def cards() -> None:
    templates = session.offered("template/list")
    for start in range(0, len(templates), _ACROSS):
        for cell, template in zip(st.columns(_ACROSS), templates[start:], strict=False):
            with cell.container(border=True, height="stretch", gap="xsmall"):
                session.link("edit", template["title"], ":material/arrow_forward:", template=template["name"])
                literal.quiet(template["about"])
