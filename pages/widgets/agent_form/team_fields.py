"""The agent form's fields for a team: who sees an agent, whose rights it has, and who decides its cards."""

import streamlit as st

from wakeful.pages.widgets import literal
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form

_ON_EXPIRY = {"cancel": "Cancel the task", "fail": "Fail the task"}


def of_agent(form: Form, offers: Offers) -> None:
    with form.within("queue") as inner:
        _queue(inner, offers)
    seen, account = st.columns(2)
    with seen:
        about = "Only these roles, and owners, see it with its tasks, cards and events."
        form.choices("visible_to", "Seen by", offers.roles, placeholder="Everyone", help=about)
    with account:
        about = "A service account, whose permissions and secrets it then has."
        form.choice("run_as", "Runs as", offers.accounts, placeholder="Itself", help=about, accept_new_options=True)


def of_subscriber(form: Form, offers: Offers) -> None:
    form.part("queue", "Its cards have their own deciders", lambda inner: _queue(inner, offers))
    if form.narrowing("permissions", "It holds fewer permissions than the agent"):
        literal.quiet("Type each as the agent's are written, such as http/send or record/get:deals.")
    form.narrowing("secrets", "It uses fewer secrets than the agent", offers.secrets)


def _queue(form: Form, offers: Offers) -> None:
    role, expires, then = st.columns(3)
    with role:
        form.choice("role", "Cards are decided by", offers.roles, placeholder="Anyone who may", accept_new_options=True)
    with expires:
        form.text("expires", "A card expires after", placeholder="30d")
    with then:
        form.choice("on_expiry", "When it expires", _ON_EXPIRY, "cancel", format_func=_ON_EXPIRY.get)
    was = form.saved.get("people") == 2
    two = st.checkbox("Two people must approve a request", was, **form.widget("people"))
    form.put("people", 2, touched=two != was, blank=not two)
