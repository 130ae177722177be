"""The heartbeat's form, and a warning while its pings fail."""

import streamlit as st

from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import literal, live, session

_ABOUT = "An outside monitor is pinged while this server is well, so it can tell you when the pings stop."


def button() -> None:
    if not session.may("heartbeat/put"):
        return
    popover = st.popover("Heartbeat", icon=":material/monitor_heart:", key="heartbeat", on_change="rerun")
    if popover.open:
        with popover, st.container(width=380):
            literal.quiet(_ABOUT)
            _form()


def warn() -> None:
    if session.may("heartbeat/get") and (error := live.watch(lambda: session.call("heartbeat/get")["last_error"])):
        literal.alert(f"The last heartbeat did not arrive. {error}", "warning")


def _form() -> None:
    beat = live.watch(lambda: session.call("heartbeat/get"))
    if beat["host"]:
        result = beat["last_error"] or "It arrived."
        last = f"Last ping: {session.local(beat['last_at'])}. {result}" if beat["last_at"] else "No ping has ended yet."
        literal.text(f"Pinging {beat['host']} every {beat['every']}", strong=True, quiet=last)
    saves = session.visit().get("heartbeats saved", 0)
    with st.form(f"heartbeat-{saves}", border=False):
        url = st.text_input("URL to ping", type="password", autocomplete="off", help="It is never shown again.")
        every = st.text_input("Every", beat["every"] or "1m")
        saving = st.form_submit_button("Save heartbeat", type="primary")
    stopping = beat["host"] and st.button("Stop the heartbeat")
    try:
        if saving:
            session.call("heartbeat/put", url=url, every=every)
        elif stopping:
            session.call("heartbeat/delete")
    except Refusal as refusal:
        literal.problem(refusal.message)
        return
    if saving or stopping:
        session.visit()["heartbeats saved"] = saves + 1
        st.rerun()
