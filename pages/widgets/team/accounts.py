"""Service accounts: what each holds, and the agents that run as it."""

from wakeful.pages.widgets import literal, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.team import roles

_SECTION = Section(
    "account",
    ("No service accounts yet", "An account holds permissions and secrets for agents and keys, and is no person's."),
    "Its keys stop working. No agent may still run as it.",
)
_LISTS = ("permissions", "secrets", "roles")


def draw() -> None:
    _SECTION.draw(_SECTION.items(), _card, _fields)


def _fields(form: Form) -> None:
    form.text("name", "Account name", placeholder="billing", disabled=bool(form.saved))
    form.text("about", "What it is for")
    roles.permissions_field(form, placeholder="None")
    form.choices("secrets", "Secrets", [each["name"] for each in session.offered("secret/list")], placeholder="None")
    roles.field(form, placeholder="None", help="They give sight of agents that are limited to them; no permissions.")


def _card(account: Item) -> None:
    _SECTION.header(account["name"], account["about"])
    literal.quiet("\n".join(f"{key.capitalize()}: {', '.join(account[key]) or 'none'}" for key in (*_LISTS, "agents")))
    _SECTION.edit_button({key: account[key] for key in ("name", "about", *_LISTS)})
