"""Polls: setting one up, and how each is doing."""

import streamlit as st

from wakeful.pages.widgets import literal, session
from wakeful.pages.widgets.connections import lookouts
from wakeful.pages.widgets.form import Form

_FORMATS = {"json": "A JSON list", "feed": "An RSS or Atom feed", "page": "Part of a web page"}
_OF_LISTS = ("id", "changes", "since", "overlap")
_NOT_FOR = {"json": ("selector",), "feed": ("selector", "items"), "page": ("items", *_OF_LISTS)}


def draw() -> None:
    advice = "A poll reads a JSON list, a feed or a web page on a schedule. Each new or changed item can wake an agent."
    lookouts.section("poll", _fields, lambda poll: poll["url"], ("No polls yet", advice))


def _fields(form: Form) -> None:
    form.text("name", "Poll name", placeholder="releases", disabled=bool(form.saved))
    form.text("url", "Address to read", placeholder="https://example.com/feed.xml")
    format_ = form.choice("format", "It gives", _FORMATS, "json", format_func=_FORMATS.get)
    for name in _NOT_FOR[format_]:
        form.document.pop(name, None)
    if format_ == "page":
        form.text("selector", "Part to watch", placeholder="main .price", help="A CSS selector. Empty: the whole page.")
    if format_ == "json":
        form.text("items", "Path to the list", placeholder="The whole reply", help="Such as `data.results`.")
        form.text("id", "Id of an item", placeholder="id", help="A path in the item, or a template over `item`.")
    lookouts.schedule(form, "15m")
    secrets = [each["name"] for each in session.offered("secret/list")]
    form.choice("secret", "Secret to attach", secrets, placeholder="None")
    with st.expander("More options"):
        if format_ != "page":
            form.choices("changes", "Fields that count as a change", placeholder="All")
            form.text("since", "Query field for the time of the last look", placeholder="since")
        form.choices("hosts", "Other hosts that it may be led to", placeholder="None")
    literal.quiet("Saving approves its GET requests: they are sent with no sign-off.")
