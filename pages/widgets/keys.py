"""API keys: making one, which is shown once, and revoking it."""

import streamlit as st

from wakeful.engine.ops.registry import ops
from wakeful.pages.widgets import layout, literal, making, session

_CREATE = "key/create"


def draw() -> None:
    listed, new = st.columns([3, 2], gap="large")
    with new, st.container(border=True):
        st.subheader("New API key", anchor=False)
        form = making.form_for(_CREATE)
        form.text("name", "Key name", placeholder="shop")
        form.choices(
            "permissions", "Permissions", ops(), help="Pick ops, or type one such as `event/publish:app.orders.*`."
        )
        making.submit(form, _CREATE, "Create key", "name")
    with listed:
        keys, made = session.items("key/list", limit=1000), making.just_made(_CREATE)
        for key in keys:
            name = key["name"]
            with st.container(border=True, key=f"key-{name}"):
                with st.container(horizontal=True, vertical_alignment="center"):
                    about = f"{', '.join(key['permissions'])}\nMade {session.local(key['created_at'])}"
                    literal.text(name, strong=True, quiet=about)
                    if layout.confirmed("Revoke", name, "It stops working at once, as does any sign-in made with it."):
                        making.delete("key/revoke", name, _CREATE)
                if made and made["name"] == name:
                    literal.alert("Created. Copy the key now: it is shown only this once.", "success")
                    literal.code(made["token"])
        if not keys:
            layout.empty(
                "No API keys yet", "A key lets a script call the API, with only the permissions that you give it."
            )
