"""The fields of one subscriber, in the order that they act: trigger, batch, `if`, reaction."""

import streamlit as st

from wakeful.engine.declarations.subscriber import LARGEST_BATCH
from wakeful.pages.widgets import clocks, literal
from wakeful.pages.widgets.agent_form import calls, reactions, team_fields, triggers
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.form import Form, number_or_text


def edit(form: Form, offers: Offers) -> None:
    with form.within("trigger") as trigger, st.container():
        on_a_topic = triggers.edit(trigger, offers)
    if on_a_topic:
        form.part("batch", "Gather events into one task", _batch, help="As for a digest.")
    elif form.saved.get("batch"):
        del form.document["batch"]
    about = "If the lookup finds nothing, the task is done and nothing else runs."
    form.part("if", "Look something up first", calls.edit_lookup, help=about)
    with form.within("do") as reaction, st.container():
        reactions.edit(reaction, offers, batched=form.document.get("batch") is not None)
    form.folded("Title, thread, repeats and retries", lambda: _more(form))
    form.folded("Its own deciders, permissions and secrets", lambda: team_fields.of_subscriber(form, offers))
    form.problems.place(form.path)


def _batch(form: Form) -> None:
    count, wait, cron, zone = st.columns(4)
    with count:
        form.text("max", "Until this many events", read=number_or_text, placeholder=str(LARGEST_BATCH))
    with wait:
        form.text("wait", "Or for this long", placeholder="10m", help="Counted from the batch's first event.")
    with cron:
        form.text("cron", "Or until this cron line", placeholder="0 8 * * 1")
    if form.document.get("cron"):
        with zone:
            clocks.zone(form)
        clocks.preview({key: form.document[key] for key in ("cron", "tz") if key in form.document})
    literal.quiet("The first limit reached closes the batch.")


def _more(form: Form) -> None:
    form.text("title", "Task title", placeholder="Answer {{ event.data.issue.title }}")
    about = "The agent gets one task for each key, ever."
    form.text("once", "Only once for each", placeholder="issue-{{ event.data.issue.id }}", help=about)
    about = "Tasks with the same thread report in one conversation at the agent's desk."
    form.text("thread", "Desk thread", placeholder="Issue {{ event.data.issue.number }}", help=about)
    retry, timeout = st.columns([2, 1])
    with retry, form.within("retry") as inner:
        calls.edit_retry(inner)
    with timeout:
        form.text("timeout", "Time limit of a run", placeholder="15m")
