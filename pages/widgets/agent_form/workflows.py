"""A workflow from a package, and its input."""

import streamlit as st

from wakeful.pages.widgets import literal, rows, session
from wakeful.pages.widgets.agent_form import calls
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form


def edit(form: Form, offers: Offers) -> None:
    known = {each["name"]: each for each in offers.workflows}
    chosen = form.choice("workflow", "Workflow", known, placeholder="Pick one", accept_new_options=True)
    workflow = known.get(chosen)
    with st.container():
        if workflow:
            literal.text(workflow["about"], quiet=f'From the package "{workflow["package"]}".')
        elif not known:
            advice = "A workflow is Python in a package. Install one first. This form will wait."
            session.link("connections", advice, ":material/arrow_forward:", tab="Packages")
    if not (workflow and workflow["parameters"]):
        rows.fields(form, "input", "parameter", typed=True)
        return
    saved = form.saved.get("input", {}) if chosen == form.saved.get("workflow") else {}
    given = Form(f"{form.key}/{chosen}", saved, form.path_of("input"), form.problems)
    for name in dict.fromkeys([*workflow["parameters"], *saved]):
        about = 'Text, a template or JSON. 5 is a number, and "5" is text.'
        given.text(name, literal.span(name), read=calls.json_or_text, help=about)
    form.put("input", given.document, touched=True, blank=not given.document and "input" not in form.saved)
