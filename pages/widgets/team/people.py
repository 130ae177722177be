"""People and groups: inviting them, and changing their roles."""

import streamlit as st

from wakeful.pages.widgets import acting, layout, literal, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.team import roles

_PEOPLE = Section(
    "person",
    ("Nobody has been invited yet", "Invite someone by email address, and choose what they may do."),
    "They are signed out, and their keys end. If they are in an invited group, they can sign in again.",
    make="invite",
)
_GROUPS = Section(
    "group",
    ("No groups are invited", "With a provider, everyone in one of its groups can sign in with the roles you choose."),
    "Its people lose its roles at once.",
)


def draw() -> None:
    acting.outcome()
    _PEOPLE.draw([each | {"name": each["email"]} for each in _PEOPLE.items()], _person, _person_fields)


def draw_groups() -> None:
    _GROUPS.draw(_GROUPS.items(), _group, _group_fields)


def _person_fields(form: Form) -> None:
    form.text("email", "Email address", placeholder="name@example.com", autocomplete="off")
    roles.field(form)


def _person(person: Item) -> None:
    email = person["email"]
    with st.container(horizontal=True, vertical_alignment="center"):
        literal.text(email, strong=True, quiet=_history(person))
        layout.status("no_role" if not person["holds"] else "active" if person["signed_in_at"] else "invited")
    if (made := making.just_made(_PEOPLE.op)) and made["email"] == email:
        _invitation(made["url"])
    with st.container(horizontal=True):
        if session.may("person/put", email):
            _change_roles(person)
        if session.may("person/reinvite", email) and st.button("Invite again", f"reinvite-{email}"):
            with acting.attempt():
                session.visit()[_PEOPLE.op] = {"name": email} | session.call("person/reinvite", email=email)
        if session.may("person/delete", email) and layout.confirmed("Remove", email, _PEOPLE.consequence):
            with acting.attempt():
                session.call("person/delete", email=email)


def _history(person: Item) -> str:
    groups = f" (in {', '.join(person['groups'])})" if person["groups"] else ""
    last = f"Last signed in {session.local(person['signed_in_at'])}" if person["signed_in_at"] else "Has not signed in"
    return f"{', '.join(person['holds']) or 'No role'}{groups}\n{last}"


def _invitation(url: str) -> None:
    once = "It signs them in once, within a week, and is shown only now."
    literal.alert(f"Send them this link. {once if '?' in url else 'They sign in at the provider.'}", "success")
    literal.code(url)


def _change_roles(person: Item) -> None:
    email = person["email"]
    with st.popover("Change roles", key=f"roles-{email}-{person['roles']}"), st.container(width=320):
        form = Form(f"person/{email}/{person['roles']}", {"email": email, "roles": person["roles"]})
        roles.field(form, "Their roles")
        form.document.setdefault("roles", [])
        if st.button("Save roles", f"{form.key}#save", type="primary") and making.send(form, "person/put"):
            st.rerun()


def _group_fields(form: Form) -> None:
    about = "Exactly as the provider's groups claim spells it."
    form.text("name", "Group name", placeholder="support", help=about, disabled=bool(form.saved))
    roles.field(form)


def _group(group: Item) -> None:
    _GROUPS.header(group["name"], ", ".join(group["roles"]))
    _GROUPS.edit_button({"name": group["name"], "roles": group["roles"]})
