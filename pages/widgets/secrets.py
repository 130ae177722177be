"""Secrets: storing one, and where each goes. A value is never shown."""

import streamlit as st

from wakeful.engine.ops.secret import DEFAULT_HEADER
from wakeful.pages.widgets import layout, literal, making, session

_PUT = "secret/put"
_PLACES = {
    "header": ("Header", DEFAULT_HEADER),
    "query": ("Query field", "api_key"),
    "path": ("Start of the path", "/bot{}"),
}


def draw() -> None:
    listed, new = st.columns([3, 2], gap="large")
    secrets = session.items("secret/list", limit=1000)
    with new, st.container(border=True):
        _put([each["name"] for each in secrets])
    with listed:
        for secret in secrets:
            name, place = secret["name"], next(place for place in _PLACES if secret[place])
            with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"secret-{name}"):
                where = f"Only for {', '.join(secret['hosts'])}\n{_PLACES[place][0]}: {secret[place]}"
                literal.text(name, strong=True, quiet=f"{where}\nSaved {session.local(secret['updated_at'])}")
                if layout.confirmed("Delete", f"secret {name}", "A request that names it will fail."):
                    making.delete("secret/delete", name, _PUT)
        if not secrets:
            layout.empty(
                "No secrets yet", "Store an API key here. It is attached as a request leaves, so no agent sees it."
            )


def _put(taken: list[str]) -> None:
    st.subheader("New secret", anchor=False)
    form = making.form_for(_PUT)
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
    making.submit(form, _PUT, "Replace secret" if form.document.get("name") in taken else "Save secret")
