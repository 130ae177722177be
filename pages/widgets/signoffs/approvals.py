"""Standing approvals: those in force, those on offer, and the form that grants one."""

from datetime import UTC, datetime, time, timedelta

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.declarations.hosts import METHODS
from wakeful.engine.routing.filters import OPERATORS, tests_in
from wakeful.pages.widgets import acting, exact, layout, literal, live, making, rows, session
from wakeful.pages.widgets.form import Form, number_or_text
from wakeful.pages.widgets.session import Item

TAB = "Standing approvals"

_GRANT = "approval/grant"
_A_PAGE = 25
_LASTS = timedelta(days=30)


def point_to_offers() -> None:
    if offered := _offers():
        rule = offered[0]["rule"]
        with layout.notice("offers", f"Like requests of {rule['agent']} keep being approved: {_place(rule)}"):
            session.link("signoffs", "See the rule on offer", tab=TAB)


def draw() -> None:
    with st.container():
        acting.outcome()
    with st.container():
        for position, offer in enumerate(_offers()):
            _offer(position, offer)
    form = making.form_for(_GRANT)
    with st.container():
        if session.may(_GRANT) and form.saved:
            with st.container(border=True, key="form-approval"):
                _form(form)
        elif session.may(_GRANT):
            start = {"method": "POST", "per_day": 10}
            st.button("New standing approval", on_click=making.start, args=(_GRANT, start), icon=":material/add:")
    pager = layout.Pager("approvals")
    page = live.watch(lambda: session.call("approval/list", limit=_A_PAGE, cursor=pager.cursor))
    for approval in page["items"]:
        _approval(approval)
    if not page["items"]:
        layout.empty("No standing approvals", "After ten like requests in a row are approved unedited, one is offered.")
    pager.buttons(page["next"])


def _offers() -> list[Item]:
    return session.items("approval/offers") if session.may("approval/offers") and session.may(_GRANT) else []


def _offer(position: int, offer: Item) -> None:
    rule = offer["rule"]
    words = f"Ten like requests of {rule['agent']} in a row were approved unedited: {_place(rule)}"
    with layout.notice(f"offer-{position}", words):
        key = f"offer-{offer['signoffs'][0]}"
        st.button("Review a rule", key, on_click=making.start, args=(_GRANT, rule))


def _form(form: Form) -> None:
    st.subheader("New standing approval", anchor=False)
    literal.quiet("A request that fits it is sent in your name with no card, whatever text from outside led to it.")
    with st.container(horizontal=True):
        form.choice("agent", "Agent", [each["name"] for each in session.offered("agent/list")])
        form.choice("method", "Method", METHODS)
        form.choice("scheme", "Scheme", ("https", "http"), "https")
        form.text("secret", "Secret", placeholder="None")
    with st.container(horizontal=True):
        form.text("host", "Host", placeholder="api.example.com")
        form.text("path", "Path", placeholder="/issues/*/comments")
    literal.text("Limits", strong=True, quiet="On fields such as json.amount, form.to, query.page or headers.accept.")
    rows.conditions(form, "where", ())
    form.choices("fields", "Other fields that it may have, with any value", placeholder="None")
    with st.container(horizontal=True):
        form.text("per_day", "Most requests a day", read=number_or_text)
        with form.field("until"):
            offered = datetime.fromisoformat(each) if (each := form.saved.get("until")) else datetime.now(UTC) + _LASTS
            day = st.date_input("Until the end of", offered.date(), **form.widget("until"))
            form.document["until"] = datetime.combine(day, time(23, 59, 59), session.zone()).isoformat()
    with st.container(horizontal=True):
        grants = st.button("Grant", type="primary")
        st.button("Cancel", on_click=making.start, args=(_GRANT, {}), type="tertiary")
    if grants and (made := making.send(form, _GRANT)):
        acting.say(f"Standing approval {made['id']} is granted.")
        making.start(_GRANT, {})
        st.rerun()


def _approval(approval: Item) -> None:
    rule, name = approval["rule"], f"approval-{approval['id']}"
    with st.container(border=True, key=name):
        with st.container(horizontal=True, vertical_alignment="center"):
            about = f"Granted by {literal.who(approval['granter'])}, {session.local(approval['created_at'])}."
            title = f"{approval['agent']}: standing approval {approval['id']}"
            literal.text(title, strong=True, quiet=f"{about} {approval['why_ended'] or ''}")
            layout.status(approval["status"])
            may_revoke = approval["status"] == "active" and session.may("approval/revoke", approval["agent"])
            if may_revoke and layout.confirmed("Revoke", name, "Whatever has not left yet will need a sign-off."):
                with acting.attempt():
                    session.call("approval/revoke", id=approval["id"])
        terms = [
            *((path, _in_words(wanted)) for path, wanted in rule["where"].items()),
            *((path, "Any value") for path in rule["fields"]),
            ("Secret", rule["secret"] or "None"),
            ("Until", session.local(datetime.fromisoformat(rule["until"]))),
            ("Uses", f"{approval['uses_today']:,} of {rule['per_day']:,} today, and {approval['uses']:,} in all"),
        ]
        exact.draw(exact.line(_place(rule)), exact.fields(terms))
        if approval["uses"]:
            session.link("signoffs", "Its uses, in the ledger", tab="Ledger", approval=approval["id"])


def _place(rule: Item) -> str:
    return exact.visible(f"{rule['method']} {rule['scheme']}://{rule['host']}{rule['path']}")


def _in_words(wanted: object) -> str:
    return " and ".join(f"{OPERATORS[test]} {documents.dump(each).decode()}" for test, each in tests_in(wanted).items())
