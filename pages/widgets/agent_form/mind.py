"""What an agent's model is given, and how much it may spend."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from wakeful.engine.declarations.mind import DEFAULT_MODEL, Budget
from wakeful.pages.widgets import literal, rows, session
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form, one_of

_LIMITS = {"per_day": "US dollars a day", "tokens_per_day": "Tokens a day", "rounds": "Model calls a task"}


def edit(form: Form, offers: Offers) -> None:
    _model(form, offers)
    form.text("persona", "Persona", lines=True, placeholder="You look after deals and payments. Be brief.")
    literal.text("Goals", strong=True, quiet="What its model works towards.")
    rows.texts(form, "goals", "goal", "Catch a wrong payment within a minute")
    literal.text("Rules", strong=True, quiet="Its model is told these. Only permissions and host rules are enforced.")
    rows.texts(form, "rules", "rule", "Never promise a refund")
    literal.text("Docs", strong=True, quiet="Its model reads these at every wake.")
    _docs(form)
    literal.text("Budget", strong=True, quiet="At a daily limit, it waits until midnight, UTC.")
    with form.within("budget") as budget:
        for cell, (name, label) in zip(st.columns(len(_LIMITS)), _LIMITS.items(), strict=True):
            with cell:
                usual = Budget.model_fields[name]
                budget.text(
                    name, label, read=rows.TYPES["Number"], placeholder=f"{usual.default:.10g}", help=usual.description
                )


def edit_reach(form: Form, offers: Offers) -> None:
    """The notes and the tools that it has beyond its ops."""
    with form.within("knowledge") as knowledge:
        _knowledge(knowledge, form.document.get("name"), offers.owners_of_domains)
    about = "Add one under Connections. A call to a tool needs a sign-off, unless it is marked free there."
    form.choices("mcp", "MCP servers whose tools it may call", offers.mcp_servers, placeholder="None", help=about)


def _model(form: Form, offers: Offers) -> None:
    titles = {each["name"]: f"{each['name']}: {each['model']}" for each in offers.models}
    if len(titles) == 1 and DEFAULT_MODEL not in titles:
        titles[DEFAULT_MODEL] = f"The only one, which is {next(iter(titles))}"
    chosen = form.choice(
        "model", "Model", titles, DEFAULT_MODEL, format_func=lambda name: titles.get(name, f"{name}: not set up")
    )
    with st.container():
        if chosen not in titles:
            advice = f"{'Pick another, or set this one up' if titles else 'Set up a model'}. This form will wait."
            session.link("connections", advice, ":material/arrow_forward:", tab="Models")


def _docs(form: Form) -> None:
    saved = form.saved.get("docs", {})
    with form.field("docs"), st.container():
        as_objects = {name: {"text": doc} if isinstance(doc, str) else doc for name, doc in saved.items()}
        docs = rows.named(form, "docs", "doc", as_objects, _doc)
        edited = {name: doc if "file" in doc else doc.get("text", "") for name, doc in docs.items()}
        form.put("docs", edited, touched=edited != saved, blank=not edited)


def _doc(form: Form, docs: Mapping[str, Form]) -> None:
    def text(form: Form) -> None:
        form.text("text", "Doc text", lines=True)

    def file(form: Form) -> None:
        form.text("file", "Path of the file", placeholder="/srv/handbook/refunds.md", help="Read afresh at every wake.")
        form.document.setdefault("file", "")

    one_of(form, "This doc is", {"text": ("Written here", text), "file": ("A file on the server", file)})


def _knowledge(form: Form, agent: str | None, owners: Mapping[str, str | None]) -> None:
    def titled(domain: str) -> str:
        if domain not in owners:
            return domain or "Its own name"
        return f"{domain} (owned by {owners[domain]})" if owners[domain] else f"{domain} (no owner)"

    left, right = st.columns(2)
    with left:
        about = "The notes that it owns and writes. A domain has one owner. Pick one, or type a new name."
        options: dict[str, Any] = {"format_func": titled, "accept_new_options": True}
        form.choice("domain", "Knowledge domain", ["", *owners], placeholder="Its own name", help=about, **options)
    with right:
        others = [domain for domain, owner in owners.items() if owner is None or owner != agent]
        form.choices("reads", "Other domains it may read", others, format_func=titled, placeholder="None")
