"""Roles: the built-in ones and the owner's own, and the fields with which roles and permissions are given."""

from typing import Any

from wakeful.engine.ops.registry import ops
from wakeful.engine.team.roles import LEAST_ROLE
from wakeful.pages.widgets import layout, literal, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section("role", ("No roles", "A role names some permissions."), "No person or group may still have it.")


def draw() -> None:
    _SECTION.draw(_SECTION.items(), _card, _fields)


def field(form: Form, label: str = "Roles", **options: Any) -> None:
    """It offers the roles that the viewer may give."""
    viewer = session.viewer()
    known = [each["name"] for each in session.offered("role/list")] or sorted(viewer.roles)
    form.choices("roles", label, [name for name in known if viewer.is_in([name])], select_all=False, **options)


def permissions_field(form: Form, **options: Any) -> None:
    """It offers the permissions that the viewer may give."""
    held = filter(session.viewer().holds, sorted({*ops(), *LEAST_ROLE}))
    about = "Pick ops, or type one such as `event/publish:app.orders.*`."
    form.choices("permissions", "Permissions", held, help=about, select_all=False, **options)


def _fields(form: Form) -> None:
    form.text("name", "Role name", placeholder="finance", disabled=bool(form.saved))
    form.text("about", "What it is for")
    permissions_field(form, placeholder="None")
    literal.quiet("A role with no permissions can still be the one that sees an agent, or decides its cards.")


def _card(role: Item) -> None:
    name, count = role["name"], role["people"]
    given = {0: "Given to nobody", 1: "Given to 1 person"}.get(count, f"Given to {count:,} people")
    about = "\n".join(filter(None, [role["about"], given]))
    _SECTION.header(name, about, "built_in" if role["built_in"] else None, deletable=not role["built_in"])
    layout.panel("What it holds", f"holds-{name}", lambda: literal.text(", ".join(role["permissions"]) or "Nothing"))
    if not role["built_in"]:
        _SECTION.edit_button({key: role[key] for key in ("name", "about", "permissions")})
