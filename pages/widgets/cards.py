"""One sign-off: the exact request, the fields that edit it, and the answers that it takes."""

from collections.abc import Iterator
from typing import Any

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.refusals import Conflict, Refusal
from wakeful.pages.widgets import layout, literal, session
from wakeful.pages.widgets.form import Form, as_json, as_typed, from_json, text_box
from wakeful.pages.widgets.rows import TYPES, type_of
from wakeful.pages.widgets.session import Item

_MOST_FIELDS = 30
_ANSWERS: dict[str, dict[str, tuple[str, Item]]] = {
    "effect": {"Approve": ("signoff/approve", {}), "Reject": ("signoff/reject", {})},
    "unknown": {
        "It arrived": ("signoff/settle", {"outcome": "arrived"}),
        "Send it again": ("signoff/settle", {"outcome": "resend"}),
        "Abandon": ("signoff/settle", {"outcome": "abandon"}),
    },
}
_BODIES = {"json": "JSON", "form": "a form", "text": "text"}


def heading(card: Item) -> str:
    return f"{card['agent']}: {card['title']}"


def draw(card: Item) -> None:
    """A decided card is drawn as it was while open, so that the cards below it stay where they are."""
    key, is_open = f"card-{card['id']}", card["status"] == "open"
    with st.container(border=True, key=key):
        with st.container(horizontal=True):
            about = f"{session.local(card['created_at'])}. {card['why']}"
            literal.text(heading(card), strong=True, quiet=about)
            layout.status("waiting" if is_open else card["status"])
        exact, form = st.container(), Form(key, card["draft"] or card["request"])
        if card["kind"] == "effect":
            with st.expander("Edit before approving", key=f"{key}#edit"):
                _edit(form, disabled=not is_open)
        with exact:
            literal.code(_as_sent(form.document if is_open else card["request"]))
        _answers(card, form)


def _as_sent(request: Item) -> str:
    lines = [f"{request.get('method', '')} {request.get('url', '')}"]
    lines += [f"{name}: {value}" for name, value in request.get("headers", {}).items()]
    for name, value in request.items():
        if name not in ("method", "url", "headers", *_BODIES) and value is not None:
            lines.append(f'(with the secret "{value}")' if name == "secret" else f"({name}: {value})")
    for name, sent_as in _BODIES.items():
        if (body := request.get(name)) is not None:
            lines += [f"(body sent as {sent_as})", "", body if name == "text" else documents.dump(body, 2).decode()]
    return "\n".join(lines)


def _edit(form: Form, *, disabled: bool) -> None:
    for name in ("json", "form", "text", "url", "headers"):
        value = form.saved.get(name)
        if value is None:
            continue
        if not isinstance(value, dict | list):
            read, write = (from_json, as_json) if name == "json" else (str, as_typed)
            label = "URL" if name == "url" else "Body"
            form.text(name, label, lines=name == "text", read=read, write=write, disabled=disabled)
        elif sum(1 for _ in _leaves(value)) > _MOST_FIELDS:
            form.text(name, name.capitalize(), lines=True, read=from_json, write=as_json, disabled=disabled)
        else:
            for path, leaf in _leaves(value):
                _edit_leaf(form, name, path, leaf, disabled=disabled)


def _edit_leaf(form: Form, name: str, path: tuple[Any, ...], leaf: Any, *, disabled: bool) -> None:
    dotted, shown = ".".join(map(str, path)), as_typed(leaf)
    label = f"{'Header ' if name == 'headers' else ''}{literal.span(dotted)}"
    with form.field(f"{name}.{dotted}"):
        lines = isinstance(leaf, str) and name != "headers"
        typed = text_box(label, shown, lines=lines, disabled=disabled, **form.widget(f"{name}{path}"))
        if typed != shown:
            form.document[name] = _with(form.document[name], path, TYPES[type_of(leaf)](typed))


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, (*path, key))
    else:
        yield path, value


def _with(value: Any, path: tuple[Any, ...], leaf: Any) -> Any:
    if not path:
        return leaf
    changed = value.copy()
    changed[path[0]] = _with(value[path[0]], path[1:], leaf)
    return changed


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
        if is_open:
            hint = "Reason (optional)"
            reason = st.text_input(hint, placeholder=hint, label_visibility="collapsed", **form.widget("#reason"))
        else:
            literal.text(f"It was {card['status']} by {card['decided_by']}. {card['reason'] or ''}")
    if not is_open:
        return
    form.problems.show(form.problems.unreadable)
    if clicked:
        _decide(card, form, *answers[clicked[0]], reason)


def _decide(card: Item, form: Form, op: str, arguments: Item, reason: str) -> None:
    if op == "signoff/approve":
        if form.problems.unreadable:
            literal.alert("Not approved. Put right what is marked under “Edit before approving”.")
            return
        edit = {name: form.document.get(name) for name, was in form.saved.items() if form.document.get(name) is not was}
        arguments = {"edit": edit} if edit else {}
    try:
        session.call(op, id=card["id"], reason=reason or None, **arguments)
    except Conflict as conflict:
        literal.alert(f"Someone got there first, so nothing more was done. {conflict.message}", "warning")
    except Refusal as refusal:
        literal.alert(refusal.message.removeprefix("edit."))
    else:
        st.rerun()
