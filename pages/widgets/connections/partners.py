"""Partners: the collections that are mounted from other servers, and those that are shared with them."""

import streamlit as st

from wakeful.pages.widgets import layout, literal, live, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_MOUNTS = Section(
    "mount",
    ("No mounts yet", "With a partner's URL and key, their collection is read here, and its changes wake agents."),
    "Agents can no longer read it, and its changes stop coming. Its events stay.",
)
_SHARES = Section(
    "share",
    ("No shares yet", "A share lets a partner's server read one collection and its changes, and nothing else."),
    "Its key stops working at once. The partner keeps what has already reached it.",
    make="create",
    delete="revoke",
)


def draw() -> None:
    layout.tabs({"Mounted here": _mounts, "Shared from here": _shares})


def badge(state: str) -> str:
    return "healthy" if state == "ok" else "broken"


def trouble(mount: Item) -> None:
    if mount["why"]:
        literal.alert(f"{mount['state'].capitalize()} since {session.local(mount['since'])}. {mount['why']}")


def _mounts() -> None:
    _MOUNTS.draw(live.watch(_MOUNTS.items), _mount, _mount_fields)


def _mount_fields(form: Form) -> None:
    about = "What the collection is called here."
    form.text("name", "Mount name", placeholder="partner-leads", help=about, disabled=bool(form.saved))
    form.text("url", "Share URL", placeholder="https://wakeful.example.com/shares/leads")
    form.text("key", "Share key", type="password", autocomplete="off")


def _mount(mount: Item) -> None:
    name = mount["name"]
    _MOUNTS.header(name, f"Read-only. Its topics start with record.{name}", badge(mount["state"]))
    literal.code(mount["url"])
    trouble(mount)
    with st.container(horizontal=True, vertical_alignment="center"):
        _MOUNTS.edit_button({"name": name, "url": mount["url"]})
        session.link("data", "See its records", ":material/table:", collection=name)


def _shares() -> None:
    _SHARES.draw(_SHARES.items(), _share, _share_fields)


def _share_fields(form: Form) -> None:
    form.text("name", "Share name", placeholder="leads-for-acme", help="It is part of the URL.")
    own = sorted(each["name"] for each in session.offered("collection/list") if not each["mount"])
    form.choice("collection", "Collection to share", own)


def _share(share: Item) -> None:
    used = f"Last used {session.local(share['used_at'])}" if share["used_at"] else "Never used"
    _SHARES.header(share["name"], f"Reads {share['collection']}\n{used}")
    literal.code(share["url"])
    if made := making.just_made(_SHARES.op, share["name"]):
        literal.alert("Created. Give the partner the URL and this key: it is shown only this once.", "success")
        literal.code(made["key"])
