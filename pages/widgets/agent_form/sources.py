"""Triggers on a topic: any from the catalog, or a source's, chosen in that source's own words."""

from collections.abc import Mapping
from typing import NamedTuple

import streamlit as st

from wakeful.engine.refusals import Invalid, NotFound
from wakeful.pages.widgets import literal, rows, session
from wakeful.pages.widgets.agent_form.offers import Offers
from wakeful.pages.widgets.connections.senders import sender_of
from wakeful.pages.widgets.form import Form, select


class Source(NamedTuple):
    label: str
    changes: Mapping[str, str]
    """The last token of each of its topics, in words. The first is the default."""


_ANY = ">"
_STILL_THERE = "exists"
_SOURCES = {
    "record": Source(
        "Collection", {"created": "Is created", "updated": "Is updated", "deleted": "Is deleted", "*": "Changes at all"}
    ),
    "file": Source(
        "Folder",
        {
            _STILL_THERE: "Is added or overwritten",
            "added": "Is added",
            "changed": "Is overwritten",
            "deleted": "Is deleted",
            "*": "Changes at all",
        },
    ),
    "poll": Source("Poll", {"item": "It wakes for each item that is new or has changed."}),
    "mail": Source("Mailbox", {"received": "It wakes for each message, but not for automatic replies."}),
}


def kind_of(pattern: str) -> str:
    """The kind of trigger that can show this pattern as it is."""
    match pattern.split("."):
        case ["hook", _, _, *_]:
            return "webhook"
        case ["nats", _, _, *_]:
            return "nats"
        case [first, _, last] if first in _SOURCES and last in _SOURCES[first].changes and last != _STILL_THERE:
            return first
    return "topic"


def webhook(form: Form, offers: Offers) -> None:
    schemes = {each["name"]: each["scheme"] for each in offers.ingresses}
    ingress, kind = _saved(form, "webhook") or (offers.first(schemes), _ANY)
    with form.field("topic"):
        left, right = st.columns(2)
        with left:
            ingress = select("Ingress", schemes, ingress, format_func=_any_for_star, **form.widget("#ingress"))
        with right:
            start = f"hook.{ingress}."
            known = [*sender_of(schemes.get(ingress, "")).kinds, *_known_after(start, offers)]
            kind = _pick_ending(form, "Kind of delivery", known, kind, "issues.*")
        if not ingress:
            advice = "Make an ingress first. This form will wait."
            session.link("connections", advice, ":material/arrow_forward:", tab="Ingresses")
            raise Invalid("Choose the ingress that receives the webhook.")
        form.put("topic", f"{start}{kind}", touched=True)
    conditions(form, offers)


def topic(form: Form, offers: Offers) -> None:
    pick_topic(form, offers, "Topic")
    conditions(form, offers)
    _wake_on_self(form)


def record(form: Form, offers: Offers) -> None:
    _pick_source(form, offers, "record")
    conditions(form, offers)
    _wake_on_self(form)


def file(form: Form, offers: Offers) -> None:
    saved = form.saved.get("where", {})
    # "Added or overwritten" is every change with `exists: true`. That condition is the choice's, and gets no row.
    was = (_saved(form, "file") or ("", ""))[1] == "*" and saved.get(_STILL_THERE) is True
    chosen = _pick_source(form, offers, "file", _STILL_THERE if was else None) == _STILL_THERE
    own = {path: wanted for path, wanted in saved.items() if not (was and path == _STILL_THERE)}
    rest = Form(f"{form.key}/file", {"where": own}, form.path, form.problems)
    rows.conditions(rest, "where", offers.fields(form.document.get("topic")))
    where = rest.document.get("where", {}) | ({_STILL_THERE: True} if chosen else {})
    form.put("where", where, touched=chosen != was or rest.document.get("where") is not own, blank=not where)


def poll(form: Form, offers: Offers) -> None:
    _pick_source(form, offers, "poll")
    conditions(form, offers)


def mail(form: Form, offers: Offers) -> None:
    _pick_source(form, offers, "mail")
    conditions(form, offers)


def nats(form: Form, offers: Offers) -> None:
    names = offers.sources("nats")
    name, subject = _saved(form, "nats") or (offers.first(names), _ANY)
    with form.field("topic"):
        left, right = st.columns(2)
        with left:
            name = select("Stream", names, name, format_func=_any_for_star, **form.widget("#nats"))
        with right:
            start = f"nats.{name}."
            subject = _pick_ending(form, "Subject", _known_after(start, offers), subject, "orders.*.paid")
        if not name:
            raise Invalid("Choose a stream.")
        form.put("topic", f"{start}{subject}", touched=True)
    conditions(form, offers)
    _wake_on_self(form)


def pick_topic(form: Form, offers: Offers, label: str) -> None:
    with st.container(gap="xxsmall"):
        pattern = form.choice(
            "topic",
            label,
            [each["name"] for each in offers.topics],
            accept_new_options=True,
            placeholder="Pick one, or type a pattern and press Enter",
            help="`*` stands for one word, and a final `>` for the rest.",
        )
        match offers.topic(pattern):
            case NotFound() as unknown:
                literal.alert(f"{unknown.message} You can save it, but it may never come.", "warning")
            case dict() as found if found["name"] == pattern:
                literal.quiet(f"{found['description']} {_volume(found['events'])}".strip())


def conditions(form: Form, offers: Offers) -> None:
    rows.conditions(form, "where", offers.fields(form.document.get("topic")))


def _volume(events: int) -> str:
    return f"{literal.counted(events, 'event')} so far." if events else "None has come yet."


def _saved(form: Form, kind: str) -> tuple[str, str] | None:
    """The source's name and the rest of the saved topic, if that is of this kind."""
    pattern = form.saved.get("topic") or ""
    if kind_of(pattern) != kind:
        return None
    _, name, rest = pattern.split(".", 2)
    return name, rest


def _known_after(start: str, offers: Offers) -> list[str]:
    return [each["name"].removeprefix(start) for each in offers.topics if each["name"].startswith(start)]


def _pick_ending(form: Form, label: str, known: list[str], shown: str, example: str) -> str:
    ending: str = select(
        label,
        [_ANY, *known],
        shown,
        format_func=lambda each: "Any" if each == _ANY else each,
        accept_new_options=True,
        help=f"Pick one or type your own. `*` stands for one word, as in `{example}`, and a final `>` for the rest.",
        **form.widget(f"#{label}"),
    )
    return ending


def _pick_source(form: Form, offers: Offers, kind: str, shown: str | None = None) -> str:
    (label, changes), names = _SOURCES[kind], offers.sources(kind)
    name, change = _saved(form, kind) or (offers.first(names), next(iter(changes)))
    with form.field("topic"):
        left, right = st.columns(2)
        with left:
            name = select(label, names, name, format_func=_any_for_star, **form.widget(f"#{kind}"))
        if len(changes) > 1:
            with right:
                widget = form.widget(f"#{kind}-change")
                change = select(f"When a {kind}", changes, shown or change, format_func=changes.get, **widget)
        else:
            literal.quiet(changes[change])
        if not name:
            raise Invalid(f"Choose a {label.lower()}.")
        form.put("topic", f"{kind}.{name}.{'*' if change == _STILL_THERE else change}", touched=True)
    return change


def _wake_on_self(form: Form) -> None:
    form.flag("wake_on_self", "Wake on events that this agent caused, too")


def _any_for_star(name: str) -> str:
    return "Any" if name == "*" else name
