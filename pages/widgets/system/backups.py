"""Taking a backup, and downloading the latest."""

import streamlit as st

from wakeful.engine.insight.amounts import size
from wakeful.pages.widgets import acting, literal, session

_ABOUT = (
    "One file of the store and the packages, taken while agents go on."
    " The server keeps only the latest, on its own disk, so download it."
)


def render() -> None:
    if not session.may("backup/create"):
        literal.quiet("Only an owner can take a backup.")
        return
    literal.quiet(_ABOUT)
    acting.outcome()
    if latest := session.call("backup/get")["latest"]:
        literal.text(
            f"The latest was taken at {session.local(latest['taken_at'])}, and is {size(latest['bytes'])}.",
            strong=True,
            quiet=f"The key to its secrets is not in it. Keep a copy of {latest['key']} somewhere else.",
        )
    else:
        literal.text("This server holds no backup yet.", strong=True)
    with st.container(horizontal=True):
        taking = st.button("Back up now", icon=":material/backup:", type="secondary" if latest else "primary")
        if latest:
            st.link_button("Download", latest["download"], icon=":material/download:", type="primary")
    if taking:
        with acting.attempt(), st.spinner("Taking a backup"):
            session.call("backup/create")
