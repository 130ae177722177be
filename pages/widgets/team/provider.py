"""The OpenID Connect provider: what to give it, and what it gives back. Its secret is never shown."""

import streamlit as st

from wakeful.pages.widgets import acting, layout, literal, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.session import Item

_PUT = "provider/put"


def draw() -> None:
    setup, is_owner = session.call("provider/get"), session.viewer().holds_everything
    provider = setup["provider"]
    acting.outcome()
    shown, beside = st.columns([3, 2], gap="large")
    with shown:
        if provider:
            _card(provider, is_owner)
        else:
            layout.empty(
                "No provider yet", "People sign in with one-time links. With one, they use their own accounts."
            )
        literal.text("Redirect URI", strong=True, quiet="Register this server at the provider as a web app, with this.")
        literal.code(setup["redirect_uri"])
    if is_owner:
        with beside, st.container(border=True, key="form-provider"):
            _form(provider)


def _card(provider: Item, is_owner: bool) -> None:
    with st.container(border=True, key="provider", horizontal=True, vertical_alignment="center"):
        about = f"Client {provider['client_id']}\nSaved {session.local(provider['updated_at'])}"
        literal.text(provider["issuer"], strong=True, quiet=about)
        consequence = "People need one-time links again, and roles that came from groups end."
        if is_owner and layout.confirmed("Remove", "provider", consequence):
            with acting.attempt():
                session.call("provider/delete")


def _form(provider: Item | None) -> None:
    saved = {name: value for name, value in (provider or {}).items() if name != "updated_at"}
    form = Form(f"{making.form_for(_PUT).key}/{provider and provider['updated_at']}", saved)
    st.subheader("Edit provider" if provider else "Set up a provider", anchor=False)
    form.text("issuer", "Issuer", placeholder="https://accounts.google.com")
    form.text("client_id", "Client id", autocomplete="off")
    kept = "Leave empty to keep it" if provider else None
    form.text("client_secret", "Client secret", type="password", autocomplete="off", placeholder=kept)
    form.text("title", "Name on the sign-in page", placeholder="single sign-on")
    form.text("groups_claim", "Groups claim", placeholder="groups")
    about = "Some providers tell of groups only if asked for `groups` or `profile`."
    form.choices("scopes", "More scopes", ["groups", "profile"], placeholder="None", help=about)
    making.submit(form, _PUT, "Save provider")
