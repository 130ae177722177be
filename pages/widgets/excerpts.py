"""Values of any size: the start on the page, and the whole as a download."""

from typing import Any

import streamlit as st

from wakeful.engine import documents
from wakeful.pages.widgets import literal

_LONGEST = 20_000


def show(value: Any, name: str) -> None:
    """Text as it is, and anything else as JSON. `name` is the download's, and one of a kind on the page."""
    is_text = isinstance(value, str)
    whole = value if is_text else documents.dump(value, indent=2).decode()
    if is_text or len(whole) > _LONGEST:
        literal.code(whole[:_LONGEST], short=True)
    else:
        literal.document(value)
    if len(whole) > _LONGEST:
        with st.container(horizontal=True, vertical_alignment="center"):
            literal.quiet(f"Cut: this is the first {_LONGEST:,} of {len(whole):,} characters.")
            file = f"{name}.{'txt' if is_text else 'json'}"
            st.download_button(
                "Download it all", lambda: whole, file, key=f"all-{name}", on_click="ignore", icon=":material/download:"
            )
