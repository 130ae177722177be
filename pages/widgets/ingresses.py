"""Ingresses: making one, what to give its sender, and what has reached it."""

from secrets import token_urlsafe
from urllib.parse import urlsplit

import streamlit as st

from wakeful.engine.outside.hosts import is_private
from wakeful.engine.sources.schemes import SCHEMES
from wakeful.pages.widgets import layout, literal, live, making, session
from wakeful.pages.widgets.form import select
from wakeful.pages.widgets.senders import sender_of
from wakeful.pages.widgets.session import Item

_CREATE = "ingress/create"
_RECENT = 8


def draw() -> None:
    listed, new = st.columns([3, 2], gap="large")
    with new, st.container(border=True):
        _create()
    with listed:
        ingresses = session.items("ingress/list", limit=1000)
        for ingress in ingresses:
            with st.container(border=True, key=f"ingress-{ingress['name']}"):
                _ingress(ingress)
        if not ingresses:
            layout.empty("No ingresses yet", "An ingress is an address for webhooks. Each delivery can wake an agent.")


def _create() -> None:
    st.subheader("New ingress", anchor=False)
    form = making.form_for(_CREATE)
    form.text("name", "Ingress name", placeholder="github")
    scheme = select(
        "Sender", SCHEMES, "github", format_func=lambda each: sender_of(each).title, **form.widget("scheme")
    )
    form.document["scheme"] = scheme
    if not SCHEMES[scheme].secret_in_url:
        suggested = st.session_state.setdefault(f"{form.key}#suggested", token_urlsafe(24))
        with form.field("secret"):
            about = "Made up for you. If the sender has one already, paste that instead."
            form.document["secret"] = st.text_input(
                "Signing secret", suggested, type="password", help=about, **form.widget("secret")
            )
    making.submit(form, _CREATE, "Create ingress", "secret")


def _ingress(ingress: Item) -> None:
    name, sender, made = ingress["name"], sender_of(ingress["scheme"]), making.just_made(_CREATE)
    with st.container(horizontal=True, vertical_alignment="center"):
        literal.text(name, strong=True, quiet=f"{sender.title}. Its topics start with hook.{name}")
        if layout.confirmed("Delete", f"ingress {name}", "Its URL stops answering. Its events stay."):
            making.delete("ingress/delete", name, _CREATE)
    if made and made["name"] == name:
        _setup(made)
    else:
        literal.code(ingress["url"])
    if is_private(urlsplit(ingress["url"]).hostname or ""):
        literal.quiet(
            "A sender on the internet cannot reach this address. Put a tunnel or proxy before it,"
            " and start the server with --public-url."
        )
    recent = st.expander("Recent deliveries", key=f"deliveries-{name}", on_change="rerun")
    if recent.open:
        with recent:
            _deliveries(name)


def _setup(made: Item) -> None:
    secret = made.get("secret")
    literal.alert(f"Created. Copy the {'secret' if secret else 'URL'} now: it is shown only this once.", "success")
    st.markdown(sender_of(made["scheme"]).setup)
    literal.code(made["url"])
    if secret:
        literal.code(secret)
    session.link("edit", "Next: make an agent that it wakes", ":material/arrow_forward:")


def _deliveries(name: str) -> None:
    q = f"source = {session.quoted(f'ingress:{name}')}"
    lines = live.watch(lambda: session.items("activity/list", q=q, limit=_RECENT))
    for line in lines:
        accepted = line["topic"].startswith("hook.")
        with st.container(horizontal=True, wrap=False):
            layout.status("accepted" if accepted else "refused")
            literal.text(line["topic"] if accepted else line["detail"], quiet=session.local(line["time"]))
    if not lines:
        literal.quiet("Nothing has arrived yet.")
