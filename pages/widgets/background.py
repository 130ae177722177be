"""A slow op, called while the page goes on drawing."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from wakeful.pages.widgets import session
from wakeful.pages.widgets.session import Item


def start(op: str, **arguments: Any) -> Future[Item]:
    """Call an op on another thread. A click reruns the page, which then goes back to waiting for the same call."""
    pool = ThreadPoolExecutor(1, initializer=add_script_run_ctx, initargs=(None, get_script_run_ctx()))
    call = pool.submit(session.call, op, **arguments)
    pool.shutdown(wait=False)
    return call
