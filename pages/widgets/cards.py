"""One sign-off: what it asks, and the answers that it takes."""

import streamlit as st

from wakeful.engine.refusals import Conflict, Invalid, Problem, Refusal
from wakeful.pages.widgets import card_questions, card_requests, layout, literal, session
from wakeful.pages.widgets.form import Form, as_typed
from wakeful.pages.widgets.session import Item

_ANSWERS: dict[str, dict[str, tuple[str, Item]]] = {
    "effect": {"Approve": ("signoff/approve", {}), "Reject": ("signoff/reject", {})},
    "question": {"Answer": ("signoff/answer", {}), "Reject": ("signoff/reject", {})},
    "unknown": {
        "It arrived": ("signoff/settle", {"outcome": "arrived"}),
        "Send it again": ("signoff/settle", {"outcome": "resend"}),
        "Abandon": ("signoff/settle", {"outcome": "abandon"}),
    },
}


def heading(card: Item) -> str:
    return f"{card['agent']}: {card['title']}"


def summary(card: Item) -> str:
    """What it asked, in a line."""
    if card["kind"] == "question":
        return str(card["request"]["text"])
    return card_requests.summary(card["op"], card["request"]) + (" (edited)" if card["draft"] else "")


def decision(card: Item) -> str:
    if card["status"] == "answered":
        return f"It was answered by {card['decided_by']}: {as_typed(card['value'])}"
    return f"It was {card['status']} by {card['decided_by']}. {card['reason'] or ''}"


def draw(card: Item) -> None:
    """A decided card is drawn as it was while open, so that the cards below it stay where they are."""
    key, is_open = f"card-{card['id']}", card["status"] == "open"
    with st.container(border=True, key=key):
        with st.container(horizontal=True):
            about = f"{session.local(card['created_at'])}. {card['why']}"
            literal.text(heading(card), strong=True, quiet=about)
            layout.status("waiting" if is_open else card["status"])
        body = _question if card["kind"] == "question" else _request
        _answers(card, body(card, key, is_open=is_open))


def _question(card: Item, key: str, *, is_open: bool) -> Form:
    form = Form(key, {})
    literal.passage(card["request"]["text"])
    card_questions.fields(form, card["request"].get("schema") or {}, disabled=not is_open)
    return form


def _request(card: Item, key: str, *, is_open: bool) -> Form:
    exact, form = st.container(), Form(key, card["draft"] or card["request"])
    if card["kind"] == "effect":
        with st.expander("Edit before approving", key=f"{key}#edit"):
            card_requests.edit(card["op"], form, disabled=not is_open)
    with exact:
        literal.code(card_requests.as_sent(card["op"], form.document if is_open else card["request"]))
    return form


def _answers(card: Item, form: Form) -> None:
    is_open, answers = card["status"] == "open", _ANSWERS[card["kind"]]
    with st.container(horizontal=True, vertical_alignment="center"):
        clicked = [
            label
            for position, label in enumerate(answers)
            if st.button(
                label, f"{form.key}#{label}", type="secondary" if position else "primary", disabled=not is_open
            )
        ]
        if not is_open:
            literal.text(decision(card))
            return
        hint = "Reason, if you reject it" if card["kind"] == "question" else "Reason (optional)"
        reason = st.text_input(hint, placeholder=hint, label_visibility="collapsed", **form.widget("#reason"))
    form.problems.show(form.problems.unreadable)
    if clicked:
        _decide(card, form, *answers[clicked[0]], reason or None)


def _decide(card: Item, form: Form, op: str, arguments: Item, reason: str | None) -> None:
    try:
        session.call(op, id=card["id"], **arguments, **_typed(form, op, reason))
    except Conflict as conflict:
        literal.alert(f"Someone got there first, so nothing more was done. {conflict.message}", "warning")
    except Refusal as refusal:
        if op == "signoff/answer" and refusal.problems:
            form.problems.show(refusal.problems)
        else:
            literal.alert(refusal.message.removeprefix("edit."))
    else:
        st.rerun()


def _typed(form: Form, op: str, reason: str | None) -> Item:
    """The arguments that come from the card's fields."""
    if op == "signoff/answer":
        if form.problems.unreadable:
            raise Invalid("Not answered. Put right what is marked.")
        if "value" not in form.document:
            raise Invalid.of(Problem("value", "Give an answer first."))
        return {"value": form.document["value"]}
    if op == "signoff/approve":
        if form.problems.unreadable:
            raise Invalid("Not approved. Put right what is marked under “Edit before approving”.")
        edit = {name: form.document.get(name) for name, was in form.saved.items() if form.document.get(name) is not was}
        return {"edit": edit, "reason": reason}
    return {"reason": reason}
