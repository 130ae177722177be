"""A list of fields, which gives the template that quotes the one picked."""

from collections.abc import Sequence

import streamlit as st

from wakeful.pages.widgets import literal

Path = tuple[str, ...]


def offer(label: str, paths: Sequence[Path], key: str, *, leading: int) -> None:
    """`leading` is how many names all the paths start with, which the list leaves out."""
    if not paths:
        return
    by_title = {".".join(path[leading:]): path for path in paths}
    left, right = st.columns(2, vertical_alignment="bottom")
    first, *rest = by_title[left.selectbox(label, by_title, key=key)]
    with right:
        written = "".join(f".{name}" if name.isidentifier() or name.isdecimal() else f"[{name!r}]" for name in rest)
        literal.code(f"{{{{ {first}{written} }}}}")
