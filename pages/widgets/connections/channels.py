"""Channels: where notices go, what each hears, and whether it works. A URL is never shown."""

from collections.abc import Callable
from typing import get_args

import streamlit as st

from wakeful.engine.declarations.channel import News
from wakeful.engine.notices import urls
from wakeful.engine.refusals import Invalid, Problem, Refusal
from wakeful.pages.widgets import literal, live, making, session
from wakeful.pages.widgets.connections import outboxes
from wakeful.pages.widgets.form import Form, words
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "channel",
    ("No channels yet", "Hear of new cards, failed tasks and unhealthy agents in Slack, by email or on your phone."),
    "Nothing more is sent there. A notice that names it will fail.",
)
_NEWS = {
    "cards": "New cards",
    "failures": "Failed tasks",
    "health": "Unhealthy agents",
    "secrets": "Dead secrets",
    "messages": "Messages from agents",
}
_DECLARED = ("name", "hears", "cards_for", "roles")


def draw() -> None:
    _SECTION.draw(live.watch(_SECTION.items), _card, _fields)


def _card(channel: Item) -> None:
    name = channel["name"]
    lines = [f"{channel['service']}: {', '.join(_NEWS[each].lower() for each in channel['hears']) or 'hears nothing'}"]
    for key, label in {"cards_for": "Only cards for", "roles": "Also hears of agents limited to"}.items():
        if channel[key]:
            lines.append(f"{label} {', '.join(channel[key])}")
    _SECTION.header(name, "\n".join(lines), channel["state"])
    if channel["state"] == "failing":
        literal.alert(channel["last_error"])
    elif tested := session.visit().get(f"tested {name}"):
        literal.alert(tested, "success")
    last, due = (channel[each] and session.local(channel[each]) for each in ("last_success_at", "due_at"))
    literal.quiet(f"Last message: {last or 'none yet'}.{f' Next try: {due}.' if due else ''}")
    with st.container(horizontal=True):
        asked = session.may("channel/test", name) and st.button("Send a test", f"test-channel-{name}")
        _SECTION.edit_button({key: channel[key] for key in _DECLARED})
    if asked:
        _test_saved(name)


def _test_saved(name: str) -> None:
    try:
        with st.spinner("Sending"):
            tested = session.call("channel/test", name=name)
    except Refusal as refusal:
        literal.alert(refusal.message)
    else:
        session.visit()[f"tested {name}"] = tested["ok"] and tested["why"]
        st.rerun()


def _fields(form: Form) -> None:
    form.text("name", "Channel name", placeholder="team", disabled=bool(form.saved))
    kind = st.segmented_control(
        "Send to", _KINDS, default=None if form.saved else "Slack", required=not form.saved, **form.widget("#kind")
    )
    if kind:
        _KINDS[kind](form)
    else:
        literal.quiet("It keeps its address, unless you pick a service here.")
    heard = form.saved.get("hears", get_args(News))
    form.document["hears"] = st.pills(
        "Tell it of",
        _NEWS,
        selection_mode="multi",
        default=heard,
        format_func=_NEWS.__getitem__,
        **form.widget("hears"),
    )
    with st.expander("Roles", expanded=bool(form.saved.get("cards_for") or form.saved.get("roles"))):
        roles = [each["name"] for each in session.offered("role/list")]
        form.choices("cards_for", "Only cards for these roles", roles, placeholder="Every card")
        about = "An agent that only some roles see is never mentioned here, unless you add one of them."
        form.choices("roles", "Also agents limited to these roles", roles, placeholder="None", help=about)
    if st.button("Send a test message", f"{form.key}#test"):
        making.test(form, "channel/test", "Sending")


def _slack(form: Form) -> None:
    about = "In Slack, add an app with Incoming Webhooks to a channel, and copy its address."
    _url(form, "Webhook address", "https://hooks.slack.com/services/…", about)


def _other(form: Form) -> None:
    about = "Discord, Telegram, Teams, Matrix, Pushover and many more: see appriseit.com."
    _url(form, "Apprise URL", "tgram://TOKEN/CHAT", about)


def _url(form: Form, label: str, example: str, about: str) -> None:
    form.text("url", label, type="password", autocomplete="off", placeholder=example)
    literal.quiet(about)


def _ntfy(form: Form) -> None:
    parts = _parts(form, "ntfy")
    about = "Subscribe to it in the ntfy app. Anyone who knows it can read it, so make it long."
    parts.text("topic", "ntfy topic", read=str.strip, autocomplete="off", help=about)
    parts.text("server", "ntfy server", read=str.strip, placeholder=urls.NTFY)
    parts.text("token", "Access token", read=str.strip, type="password", autocomplete="off", placeholder="Optional")
    form.problems.place("url")
    if "topic" in parts.document:
        form.document["url"] = urls.ntfy(**parts.document)
    else:
        form.problems.unreadable.append(Problem(parts.path_of("topic"), "This is required."))


def _email(form: Form) -> None:
    parts = _parts(form, "email")
    parts.text("to", "To", read=words, placeholder="you@example.com")
    outboxes.account_fields(parts)
    form.problems.place("url")
    try:
        form.document["url"] = urls.email(urls.ByEmail.parse({"name": "notices", **parts.document}))
    except Invalid as invalid:
        form.problems.unreadable += [Problem(parts.path_of(field or "host"), why) for field, why in invalid.problems]


def _parts(form: Form, kind: str) -> Form:
    """Fields that a URL is made from, and that are not sent themselves."""
    return Form(f"{form.key}/{kind}", {}, kind, form.problems)


_KINDS: dict[str, Callable[[Form], None]] = {"Slack": _slack, "Email": _email, "ntfy": _ntfy, "Other": _other}
