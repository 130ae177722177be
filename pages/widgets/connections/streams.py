"""NATS streams: setting one up, and how each is doing. A password is never shown."""

import streamlit as st

from wakeful.pages.widgets import literal, live
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "stream",
    ("No streams yet", "Each message in a NATS JetStream stream can wake an agent, and agents can publish to it."),
    "Its consumer is removed from NATS, and publishing to it fails. Its events stay, and so do the messages.",
)
_SECURITY = {"usual": "TLS, except on this machine", "tls": "TLS", "none": "None"}
_TONES: dict[str, literal.Tone] = {"failing": "error", "degraded": "warning", "backlogged": "warning", "held": "info"}


def draw() -> None:
    _SECTION.draw(live.watch(_SECTION.items), _card, _fields)


def _card(stream: Item) -> None:
    name, state, subject = stream["name"], stream["state"], stream["declaration"].get("subject")
    where = f"{stream['stream']} at {stream['host']}, with {'TLS' if stream['security'] == 'tls' else 'no encryption'}"
    heard = f"{f'Only {subject}' if subject else 'Every subject'}. Its topics are {stream['topic']}"
    _SECTION.header(name, f"{where}\n{heard if stream['topic'] else 'Only for publishing'}", state)
    if state in _TONES:
        literal.alert(stream["why"], _TONES[state])
    if stream["topic"]:
        literal.quiet(_counts(stream))
    _SECTION.edit_button(stream["declaration"])
    if stream["topic"]:
        _SECTION.next_step(name, "nats")


def _counts(stream: Item) -> str:
    waiting = "unknown" if stream["waiting"] is None else f"{stream['waiting']:,}"
    left_out = f" Too large, and left out: {stream['left_out']:,}." if stream["left_out"] else ""
    return f"Events: {stream['events']:,}. Waiting in NATS: {waiting}.{left_out}"


def _fields(form: Form) -> None:
    form.text("name", "Stream name", placeholder="orders", disabled=bool(form.saved))
    form.text("host", "NATS server", placeholder="nats.example.com", help="Add `:PORT` if it is not 4222.")
    form.text("stream", "Its name in NATS", placeholder="ORDERS")
    form.choice("security", "Encryption", _SECURITY, "usual", format_func=_SECURITY.get)
    form.text("user", "NATS user", autocomplete="off", help="Leave it empty to sign in with a token, or not at all.")
    kept = "Leave empty to keep it" if form.saved else None
    form.text("password", "Password or token", type="password", autocomplete="off", placeholder=kept)
    with st.expander("A private certificate"):
        form.text("certificate", "Certificate to trust", lines=True, placeholder="-----BEGIN CERTIFICATE-----")
    form.flag("listen", "Make events of its messages", default=True, help="Otherwise it is only published to.")
    if form.document.get("listen", True):
        form.text("subject", "Only this subject", placeholder="Every subject", help="Such as `orders.*.paid`.")
        form.flag("backfill", "Make events of what is there already")
