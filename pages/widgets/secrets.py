"""Secrets: storing one, and where each goes. A value is never shown."""

import streamlit as st

from wakeful.engine.ops.secret import DEFAULT_HEADER
from wakeful.pages.widgets import session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "secret",
    ("No secrets yet", "Store an API key here. It is attached as a request leaves, so no agent sees it."),
    "A request that names it will fail.",
)
_PLACES = {
    "header": ("Header", DEFAULT_HEADER),
    "query": ("Query field", "api_key"),
    "path": ("Start of the path", "/bot{}"),
}


def draw() -> None:
    _SECTION.draw(_SECTION.items(), _card, _fields)


def _card(secret: Item) -> None:
    place = next(place for place in _PLACES if secret[place])
    where = f"Only for {', '.join(secret['hosts'])}\n{_PLACES[place][0]}: {secret[place]}"
    _SECTION.header(secret["name"], f"{where}\nSaved {session.local(secret['updated_at'])}")


def _fields(form: Form) -> None:
    form.text("name", "Secret name", placeholder="github-token")
    form.text("value", "Value", type="password", autocomplete="off")
    about = "It is never sent anywhere else. Separate several with commas."
    form.text(
        "hosts", "Hosts", read=lambda typed: typed.replace(",", " ").split(), placeholder="api.github.com", help=about
    )
    place = st.segmented_control(
        "It goes in the", _PLACES, default="header", required=True, format_func=str.capitalize, **form.widget("#place")
    )
    label, example = _PLACES[place]
    form.text(place, label, placeholder=example, help=None if place == "query" else "`{}` stands for the value.")
    if place != "header":
        form.document.setdefault(place, "")  # Left out, the secret would go in a header instead.
