"""Connections: what comes in, the secrets that go out, and who may call. Each section is a file in `widgets`."""

import streamlit as st

from wakeful.pages.widgets import (
    folders,
    ingresses,
    keys,
    layout,
    mailboxes,
    mcp_servers,
    models,
    packages,
    polls,
    secrets,
    session,
)

_SECTIONS = {
    "Ingresses": ingresses.draw,
    "Folders": folders.draw,
    "Polls": polls.draw,
    "Mailboxes": mailboxes.draw,
    "Models": models.draw,
    "MCP servers": mcp_servers.draw,
    "Secrets": secrets.draw,
    "Packages": packages.draw,
    "API keys": keys.draw,
}


def render() -> None:
    with layout.heading(
        "Connections", "Where events come from, the secrets that go out, packages, and keys to the API."
    ):
        if layout.confirmed("Sign out", "viewer", "This signs you out of every browser. Agents keep running."):
            session.call("login/revoke")
            st.rerun()
    layout.tabs(_SECTIONS, in_url=True)
