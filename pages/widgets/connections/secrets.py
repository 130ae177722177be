"""Secrets: storing, connecting and rotating one, where each goes, and who has used it. A value is never shown."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import streamlit as st

from wakeful.engine.ops.secret import DEFAULT_HEADER
from wakeful.engine.outside.consents import CALLBACK
from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import layout, literal, making, session
from wakeful.pages.widgets.form import Form, from_json, words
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
_KEY, _SIGN_IN, _CLIENT = _KINDS = ("API key", "OAuth sign-in", "OAuth client")
_ABOUT_KINDS = (
    "**OAuth sign-in**: a person lets it in, at the provider's page. **OAuth client**: client credentials, with no"
    " person. Either way its tokens are renewed by themselves."
)
_CHANGES = {"Saved": "updated", "Rotated": "rotated"}


def draw() -> None:
    _SECTION.draw(_SECTION.items(), _card, _fields)


def _card(secret: Item) -> None:
    name, place = secret["name"], _place_of(secret)
    about = [f"Only for {', '.join(secret['hosts'])}", f"{_PLACES[place][0]}: {secret[place]}", *_changes(secret)]
    _SECTION.header(name, "\n".join(about), secret["state"] if secret["oauth"] else None)
    if secret["why"]:
        literal.alert(secret["why"])
    if session.may("secret/put", name):
        said = st.empty()
        with st.container(horizontal=True):
            try:
                if secret["oauth"] and session.may("secret/connect", name):
                    _connect(secret)
            except Refusal as refusal:
                with said:
                    literal.alert(refusal.message)
            kept = {key: secret[key] for key in ("name", "hosts", place, "oauth") if secret[key]}
            st.button("Rotate", f"rotate-secret-{name}", on_click=making.start, args=(_SECTION.op, kept))
    if session.may("secret/uses", name):
        layout.panel("Who used it", f"uses-of-secret-{name}", partial(_uses, name))


def _changes(secret: Item) -> Iterator[str]:
    # One save may be both, and is then told as the rotation.
    changes = {secret[f"{key}_at"]: (verb, secret[f"{key}_by"]) for verb, key in _CHANGES.items()}
    for moment, (verb, actor) in changes.items():
        if moment:
            yield f"{verb} {session.local(moment)}" + (f" by {literal.who(actor)}" if actor else "")


def _connect(secret: Item) -> None:
    is_wanted, spot = secret["state"] != "connected", st.empty()
    label = "Connect" if is_wanted else "Connect again"
    if spot.button(label, f"connect-secret-{secret['name']}", type="primary" if is_wanted else "secondary"):
        if url := session.call("secret/connect", name=secret["name"])["url"]:
            spot.link_button("Continue at the provider", url, type="primary", icon=":material/open_in_new:")
        else:
            st.rerun()


def _uses(name: str) -> None:
    uses = session.items("secret/uses", name=name)
    for use in uses:
        requests, last = literal.counted(use["requests"], "request"), session.local(use["last_used_at"])
        literal.text(use["agent"], quiet=f"{requests}, the last on {last}")
    if not uses:
        literal.quiet("No agent that you can see has sent it.")


def _fields(form: Form) -> None:
    form.text("name", "Secret name", placeholder="github-token", disabled=bool(form.saved))
    oauth = form.saved.get("oauth")
    was = _KEY if not oauth else _SIGN_IN if oauth.get("authorize_url") else _CLIENT
    kind = st.segmented_control("Kind", _KINDS, default=was, required=True, help=_ABOUT_KINDS, **form.widget("#kind"))
    if kind == _KEY:
        form.document.pop("oauth", None)
    else:
        with form.within("oauth") as inner:
            _oauth_fields(inner, in_a_browser=kind == _SIGN_IN)
        form.document.setdefault("oauth", {})  # Left out, the client secret would be sent as a key.
    form.text("value", "Value" if kind == _KEY else "Client secret", type="password", autocomplete="off")
    about = "It is never sent anywhere else. Separate several with commas."
    form.text("hosts", "Hosts", read=words, write=", ".join, placeholder="api.github.com", help=about)
    _place_fields(form)
    if oauth and oauth.get("authorize_url"):
        literal.quiet("A new client secret keeps it connected. After any other change, connect it again.")


def _oauth_fields(form: Form, *, in_a_browser: bool) -> None:
    if in_a_browser:
        literal.quiet("Give the provider this redirect URL:")
        literal.code(session.address() + CALLBACK)
        form.text("authorize_url", "Authorize URL", placeholder="https://id.example.com/authorize")
        form.document.setdefault("authorize_url", "")
    else:
        form.document.pop("authorize_url", None)
    form.text("token_url", "Token URL", placeholder="https://id.example.com/token")
    form.text("scopes", "Scopes", read=words, write=" ".join, placeholder="read write")
    with st.expander("More about the provider"):
        form.text("params", "More fields", read=from_json, placeholder='{"access_type": "offline"}')
        places = {"basic": "In a header", "post": "In the form"}
        form.choice("client_auth", "It takes the client secret", places, "basic", format_func=places.get)
        form.flag("private", "It is on our own network")
    form.text("client_id", "Client id")


def _place_fields(form: Form) -> None:
    place = st.segmented_control(
        "It goes in the",
        _PLACES,
        default=_place_of(form.saved),
        required=True,
        format_func=str.capitalize,
        **form.widget("#place"),
    )
    for other in _PLACES.keys() - {place}:
        form.document.pop(other, None)
    label, example = _PLACES[place]
    form.text(place, label, placeholder=example, help=None if place == "query" else "`{}` stands for the value.")
    if place != "header":
        form.document.setdefault(place, "")  # Left out, the secret would go in a header instead.


def _place_of(secret: Mapping[str, Any]) -> str:
    return next((place for place in _PLACES if secret.get(place)), "header")
