"""Models: setting one up, trying it, and who uses each. A key is never shown."""

from functools import partial

import streamlit as st

from wakeful.engine.declarations.mind import DEFAULT_MODEL
from wakeful.engine.declarations.model import ADDRESSES, Model
from wakeful.engine.refusals import Refusal
from wakeful.pages.widgets import literal, making, rows, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "model",
    ("No models yet", "Add OpenAI, Anthropic, Ollama or a compatible server. Until then, a task that needs one waits."),
    "Tasks that need it will wait. Its secret stays.",
)
_PROVIDERS = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "ollama": "Ollama",
    "openai-compatible": "OpenAI-compatible",
}
_SETTINGS = {"max_tokens": "Longest reply, in tokens", "context_tokens": "Tokens to read", "temperature": "Temperature"}
_MOST_AGENTS_NAMED = 10


def draw() -> None:
    models = _SECTION.items()
    _SECTION.draw(models, _card, partial(_fields, is_first=not models))


def _card(model: Item) -> None:
    name, agents, price = model["name"], model["agents"], model["declaration"].get("price")
    about = [f"{model['model']}, at {model['base_url']}", f"Secret: {model['secret'] or 'none'}"]
    if price:
        about.append(f"${price['input']:g} a million tokens read, ${price['output']:g} written")
    _SECTION.header(name, "\n".join(about), "broken" if model["problem"] else None)
    if model["problem"]:
        literal.alert(model["problem"])
    more = f" and {len(agents) - _MOST_AGENTS_NAMED:,} more" * (len(agents) > _MOST_AGENTS_NAMED)
    literal.quiet(f"Used by {', '.join(agents[:_MOST_AGENTS_NAMED])}{more}." if agents else "No agent uses it yet.")
    with st.container(horizontal=True):
        asked = session.may("model/test", name) and st.button("Test", f"test-model-{name}")
        _SECTION.edit_button(model["declaration"])
    if asked:
        try:
            with st.spinner("Asking"):
                making.verdict(session.call("model/test", name=name))
        except Refusal as refusal:
            literal.alert(refusal.message)


def _fields(form: Form, *, is_first: bool) -> None:
    about = "What agents call it. Those that name no model use `default`, or else the only one."
    form.text("name", "Name", placeholder=DEFAULT_MODEL if is_first else "fast", disabled=bool(form.saved), help=about)
    if is_first:
        form.document.setdefault("name", DEFAULT_MODEL)
    provider = form.choice("provider", "Provider", _PROVIDERS, "openai", format_func=_PROVIDERS.get)
    form.document["provider"] = provider
    form.text("model", "Model", placeholder="As the provider names it")
    form.text("base_url", "Address", placeholder=ADDRESSES.get(provider, "http://127.0.0.1:8000/v1"))
    hint = "Leave empty to keep it" if form.saved.get("secret") else "A local server may need none"
    about = "It is stored as a secret, for this address alone, and never shown again."
    form.text("key", "API key", type="password", autocomplete="off", placeholder=hint, help=about)
    if stored := [each["name"] for each in session.offered("secret/list")]:
        form.choice("secret", "Or a stored secret", stored, placeholder="None", disabled="key" in form.document)
    with st.expander("Price and limits"):
        _limits(form)
    if st.button("Test connection", f"{form.key}#test"):
        making.test(form, "model/test", "Asking")


def _limits(form: Form) -> None:
    number = rows.TYPES["Number"]
    with form.within("price") as price:
        for name, verb in (("input", "read"), ("output", "written")):
            price.text(name, f"Dollars a million tokens {verb}", read=number, placeholder="Its list price, if known")
    if not price.document:
        form.document.pop("price", None)
    form.text("timeout", "Time to wait for a reply", placeholder=Model.model_fields["timeout"].default)
    for name, label in _SETTINGS.items():
        usual = Model.model_fields[name]
        form.text(name, label, read=number, placeholder=str(usual.default or "Default"), help=usual.description)
