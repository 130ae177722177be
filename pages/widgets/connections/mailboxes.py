"""Mailboxes: setting one up, trying it, and how each is doing. A password is never shown."""

import streamlit as st

from wakeful.pages.widgets import making
from wakeful.pages.widgets.connections import lookouts
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.session import Item

_SECURITY = {"tls": "TLS", "starttls": "STARTTLS", "none": "None (only on this machine)"}


def draw() -> None:
    advice = "A mailbox is read over IMAP, and nothing in it is marked as seen. Each message can wake an agent."
    lookouts.section("mailbox", _fields, _about, ("No mailboxes yet", advice))


def _about(mailbox: Item) -> str:
    where = f"{mailbox['folder']} of {mailbox['user']} at {mailbox['host']}"
    return f"{where}\nAutomatic replies and bounces left out: {mailbox['left_out']:,}"


def _fields(form: Form) -> None:
    form.text("name", "Mailbox name", placeholder="support", disabled=bool(form.saved))
    form.text("host", "IMAP server", placeholder="imap.example.com", help="Add `:PORT` if it is not the usual one.")
    form.choice("security", "Security", _SECURITY, "tls", format_func=_SECURITY.get)
    form.text("user", "Mail user", autocomplete="off")
    kept = "Leave empty to keep it" if form.saved else None
    form.text("password", "Mail password", type="password", autocomplete="off", placeholder=kept)
    form.text("folder", "Mail folder", placeholder="INBOX")
    with st.expander("A private certificate"):
        form.text("certificate", "Certificate to trust", lines=True, placeholder="-----BEGIN CERTIFICATE-----")
    if st.button("Test connection", f"{form.key}#test"):
        making.test(form, "mailbox/test", "Connecting")
    lookouts.schedule(form, "1m")
