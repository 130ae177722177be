"""Connections: what comes in, the secrets that go out, and who may call. Each section is a file in `widgets`."""

from collections.abc import Callable

import streamlit as st

from wakeful.pages.widgets import access, layout
from wakeful.pages.widgets.connections import (
    channels,
    folders,
    ingresses,
    keys,
    mailboxes,
    mcp_servers,
    models,
    outboxes,
    packages,
    partners,
    polls,
    secrets,
    streams,
)

_GROUPS = {
    "Coming in": {
        "Ingresses": ingresses.draw,
        "Folders": folders.draw,
        "Polls": polls.draw,
        "Mailboxes": mailboxes.draw,
        "Streams": streams.draw,
    },
    "Going out": {"Outboxes": outboxes.draw, "Channels": channels.draw},
    "For agents": {
        "Models": models.draw,
        "MCP servers": mcp_servers.draw,
        "Secrets": secrets.draw,
        "Packages": packages.draw,
    },
    "Sharing": {"Partners": partners.draw, "API keys": keys.draw},
}
_TAB = '.st-key-tab [role="tab"]:not([role="tabpanel"] *)'


def render() -> None:
    layout.heading("Connections", "Where events come from, where messages go, and what agents work with.")
    sections: dict[str, Callable[[], None]] = {}
    rules = [f"{_TAB} {{ margin-top: 1.1rem; position: relative; overflow: visible; }}"]
    for group, its_own in _GROUPS.items():
        if offered := access.sections(its_own):
            rules.append(_caption(group, len(sections) + 1))
            sections |= offered
    st.html(f"<style>{''.join(rules)}</style>")
    layout.tabs(sections, in_url=True)


def _caption(group: str, first: int) -> str:
    """Tabs have no groups, so a group's name is drawn above its first tab."""
    return f"""{_TAB}:nth-child({first}) {{
      &:not(:first-child) {{ margin-left: 1.75rem; }}
      &::before {{ content: "{group}" / ""; position: absolute; top: -.8rem; left: 0; white-space: nowrap;
        font-size: .72rem; letter-spacing: .05em; text-transform: uppercase; color: gray; }}
    }}"""
