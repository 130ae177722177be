"""Connections: what comes in, the secrets that go out, and who may call. Each section is a file in `widgets`."""

from wakeful.pages.widgets import (
    access,
    channels,
    folders,
    ingresses,
    keys,
    layout,
    mailboxes,
    mcp_servers,
    models,
    outboxes,
    packages,
    partners,
    polls,
    secrets,
)

_SECTIONS = {
    "Ingresses": ingresses.draw,
    "Folders": folders.draw,
    "Polls": polls.draw,
    "Mailboxes": mailboxes.draw,
    "Outboxes": outboxes.draw,
    "Channels": channels.draw,
    "Partners": partners.draw,
    "Models": models.draw,
    "MCP servers": mcp_servers.draw,
    "Secrets": secrets.draw,
    "Packages": packages.draw,
    "API keys": keys.draw,
}


def render() -> None:
    layout.heading("Connections", "Where events come from, the secrets that go out, packages, and keys to the API.")
    layout.tabs(access.sections(_SECTIONS), in_url=True)
