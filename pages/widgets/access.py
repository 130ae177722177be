"""What each page, and each section of Connections, needs of its viewer. What they cannot use is left out.

One that is not named here is for owners alone.
"""

from collections.abc import Callable, Mapping

import streamlit as st

from wakeful.pages.widgets import layout, literal, session

_SECTIONS = {
    "Ingresses": "ingress/list",
    "Folders": "folder/list",
    "Polls": "poll/list",
    "Mailboxes": "mailbox/list",
    "Streams": "stream/list",
    "Partners": "mount/list",
    "Outboxes": "outbox/list",
    "Channels": "channel/list",
    "Models": "model/list",
    "MCP servers": "mcp/list",
    "Secrets": "secret/list",
    "Packages": "package/list",
    "API keys": "key/list",
}
_PAGES = {
    "": ["agent/grid"],
    "signoffs": ["signoff/list"],
    "tasks": ["task/list"],
    "activity": ["activity/list"],
    "topics": ["topic/list"],
    "data": ["collection/list"],
    "knowledge": ["knowledge/list"],
    "connections": list(_SECTIONS.values()),
    "notebook": ["notebook/list"],
    "team": ["login/list"],
    "system": ["system/get"],
    "agent": ["agent/get"],
    "event": ["event/get"],
    "map": ["map/get"],
    "task": ["task/get"],
    "edit": ["agent/put"],
}


def sections(titled: Mapping[str, Callable[[], None]]) -> dict[str, Callable[[], None]]:
    return {title: draw for title, draw in titled.items() if session.may(_SECTIONS.get(title, "*"))}


def navigate(menus: Mapping[str, list[st.Page]]) -> st.Page:
    """A page that is barred keeps its address, so that a link to it can say why it is not there."""
    pages = [page for menu in menus.values() for page in menu]
    barred = {page.url_path for page in pages if not any(map(session.may, _needs(page)))}
    first = next(page.url_path for page in pages if page.url_path not in barred)
    offered = {
        title: [_stand_in(page, first) if page.url_path in barred else page for page in menu]
        for title, menu in menus.items()
    }
    return session.navigate(offered, barred)


def who() -> None:
    viewer = session.viewer()
    with st.container(key="viewer", horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
        name = literal.who(viewer.actor)
        roles = ", ".join(sorted(viewer.roles - {name}))
        with st.container(width="content"):
            literal.quiet(f"Signed in as {name}" + (f" · {roles}" if roles else ""))
        if layout.confirmed("Sign out", "viewer", "This signs you out of every browser. Agents keep running."):
            session.call("login/revoke")
            st.rerun()


def _needs(page: st.Page) -> list[str]:
    return _PAGES.get(page.url_path, ["*"])


def _stand_in(page: st.Page, first: str) -> st.Page:
    def barred() -> None:
        if not page.url_path:
            session.go(first)
        st.title(page.title, anchor=False)
        layout.empty("Your role does not include this page", f'An owner can give you "{_needs(page)[0]}".')

    return st.Page(
        barred, title=page.title, url_path=page.url_path or None, default=not page.url_path, visibility="hidden"
    )
