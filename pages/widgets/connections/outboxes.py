"""Outboxes: setting up an SMTP account, and trying it. A password is never shown."""

import streamlit as st

from wakeful.pages.widgets import making, session
from wakeful.pages.widgets.form import Form, words
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "outbox",
    ("No outboxes yet", "An outbox is an SMTP account. Agents send email by it, once a person has approved each one."),
    "An email that is to leave by it will fail.",
)
_SECURITY = {"usual": "As usual for the port", "starttls": "STARTTLS", "tls": "TLS", "none": "None"}


def draw() -> None:
    _SECTION.draw(_SECTION.items(), _card, _fields)


def account_fields(form: Form) -> None:
    form.text("from", "From", placeholder="Acme <help@example.com>")
    form.text("host", "SMTP server", placeholder="smtp.example.com", help="Add `:PORT` if it is not 587.")
    form.choice("security", "Encryption", _SECURITY, "usual", format_func=_SECURITY.get)
    form.text("user", "SMTP user", autocomplete="off")
    kept = "Leave empty to keep it" if form.saved.get("user") else None
    form.text("password", "SMTP password", type="password", autocomplete="off", placeholder=kept)


def _card(outbox: Item) -> None:
    name, unasked = outbox["name"], ", ".join(outbox["no_signoff"])
    secured = "no encryption" if outbox["security"] == "none" else _SECURITY[outbox["security"]]
    asks = f"No sign-off for mail to {unasked}" if unasked else "Every email needs a sign-off"
    _SECTION.header(name, f"From {outbox['sender']}\nBy {outbox['host']}, with {secured}\n{asks}")
    with st.container(horizontal=True):
        asked = session.may("outbox/test", name) and st.button("Test", f"test-outbox-{name}")
        _SECTION.edit_button(outbox["declaration"])
    if asked:
        making.test(Form(name, outbox["declaration"]), "outbox/test", "Connecting")


def _fields(form: Form) -> None:
    form.text("name", "Outbox name", placeholder="support", disabled=bool(form.saved))
    account_fields(form)
    form.text(
        "no_signoff",
        "No sign-off for mail to",
        read=words,
        write=", ".join,
        placeholder="Nobody",
        help="Addresses, or domains as `*@example.com`. Only an owner may set this.",
    )
    with st.expander("A private certificate"):
        form.text("certificate", "Certificate to trust", lines=True, placeholder="-----BEGIN CERTIFICATE-----")
    if st.button("Test connection", f"{form.key}#test"):
        making.test(form, "outbox/test", "Connecting")
