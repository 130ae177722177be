"""Each host that an agent would reach, and whether a person is asked. It writes the `outside` rules."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import streamlit as st

from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.insight.review import host_in
from wakeful.pages.widgets import literal
from wakeful.pages.widgets.calls import requests_of
from wakeful.pages.widgets.form import Form

Rule = dict[str, Any]

_ASK, _NONE, _OWN = "Ask me", "No rule", "As written"
_POLICIES: dict[str, list[Rule]] = {
    _ASK: [{}],
    "Read freely": [{"methods": ["GET", "HEAD"], "signoff": "never"}, {}],
    "Never ask": [{"signoff": "never"}],
}
_MEANINGS = {
    _ASK: "Every request waits for your sign-off.",
    "Read freely": "GET and HEAD go at once. Any other request waits for your sign-off.",
    "Never ask": "Requests go at once, with no sign-off.",
    _NONE: "A public HTTPS host needs your sign-off, and any other is refused.",
}
_IDEMPOTENT = (
    "Tick this if the host honours `Idempotency-Key`. A request that got no answer is then sent again unasked."
)


def edit(form: Form) -> None:
    saved: list[Rule] = form.saved.get("outside", [])
    known = [*_reached(form.saved), *(rule["host"] for rule in saved)]
    rules = saved
    literal.quiet("Each host in the URLs above is listed here. Choose when you are asked before a request goes to it.")
    with form.field("outside"), st.container():
        listed = st.container()
        about = "For a URL that a model, a workflow or the event chooses. `*.example.com` is every subdomain."
        others = st.multiselect(
            "Other hosts", [], accept_new_options=True, placeholder="Add a host", help=about, **form.widget("#hosts")
        )
        for host in dict.fromkeys([*_reached(form.document), *(rule["host"] for rule in saved), *others]):
            with listed.container(border=True):
                chosen = _choose(form, host, saved, is_new=host not in known)
            if chosen is not None:
                rules = _replaced(rules, host, chosen)
    form.put("outside", rules, touched=rules != saved, blank=not rules)


def _reached(agent: Mapping[str, Any]) -> list[str]:
    return [host for request in requests_of(agent) if (host := host_in(request.get("url", "")))]


def _choose(form: Form, host: str, saved: Sequence[Rule], *, is_new: bool) -> list[Rule] | None:
    """The host's new rules, or None to leave them as they are."""
    covering = [rule for rule in saved if fnmatchcase(host, rule["host"].replace("[", "[[]"))]
    was = _policy_of(host, covering)
    is_new = is_new and not covering
    offered = [*_POLICIES, *([] if is_new else [_NONE]), *([_OWN] if was[0] == _OWN else [])]
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        literal.text(host, strong=True)
        shown = _ASK if is_new else was[0]
        policy = st.segmented_control(
            literal.span(host),
            offered,
            label_visibility="collapsed",
            default=shown,
            required=True,
            **form.widget(f"#{host}"),
        )
        idempotent = policy in _POLICIES and st.checkbox(
            "Safe to send twice", was[1], help=_IDEMPOTENT, **form.widget(f"#{host}/idempotent")
        )
    literal.quiet(_MEANINGS.get(policy) or "\n".join(map(_in_words, covering)))
    return None if (policy, idempotent) == was else _rules(host, policy, idempotent=idempotent)


def _rules(host: str, policy: str, *, idempotent: bool) -> list[Rule]:
    return [
        {"host": host, **rule, **({"idempotent": True} if idempotent else {})} for rule in _POLICIES.get(policy, [])
    ]


def _policy_of(host: str, rules: Sequence[Rule]) -> tuple[str, bool]:
    written = [HostRule.parse(rule).model_dump() for rule in rules]
    if not written:
        return _NONE, False
    for policy in _POLICIES:
        for idempotent in (False, True):
            if written == [HostRule.parse(rule).model_dump() for rule in _rules(host, policy, idempotent=idempotent)]:
                return policy, idempotent
    return _OWN, False


def _replaced(rules: Sequence[Rule], host: str, its_own: Sequence[Rule]) -> list[Rule]:
    others = [rule for rule in rules if rule["host"] != host]
    # The first match wins, so a wildcard must not come before the hosts that it covers, nor a host after one.
    return [*others, *its_own] if host.startswith("*") else [*its_own, *others]


def _in_words(rule: Rule) -> str:
    methods, paths = (", ".join(rule.get(name) or []) for name in ("methods", "paths"))
    asked = "never asked" if rule.get("signoff") == "never" else "asked"
    return f"{methods or 'Any request'} to {rule['host']}{f' at {paths}' if paths else ''}: {asked}."
