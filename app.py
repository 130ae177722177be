"""Wiring: one ASGI app for hooks, the API and the console. `wakeful serve` and `streamlit run` both serve it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.applications import Starlette

from wakeful.engine.doors.routes import routes
from wakeful.engine.doors.server import serving
from wakeful.engine.doors.web import EXCEPTION_HANDLERS


def ui() -> None:
    from wakeful.pages.console import render  # A server that nobody looks at need not load its pages.

    render(console.state["engine"])


# A callable, not a script: with a script, Streamlit would run any file in pages/ for a deep link.
console = st.App(ui)
console_lifespan = console.lifespan()


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Any]]:
    async with serving(st.get_option("server.address"), st.get_option("server.port")) as engine, console_lifespan(app):
        console.state["engine"] = engine
        yield {"engine": engine}


app = Starlette(routes=routes(console), exception_handlers=EXCEPTION_HANDLERS, lifespan=lifespan)
