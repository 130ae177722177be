"""The console's frame."""

import streamlit as st

from wakeful.engine.runtime import Engine


def render(engine: Engine) -> None:
    st.title("Wakeful")
