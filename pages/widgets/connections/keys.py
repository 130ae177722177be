"""API keys: making one, which is shown once, and revoking it."""

from wakeful.engine.permissions import USE_ACCOUNT
from wakeful.pages.widgets import literal, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.team import roles

_SECTION = Section(
    "key",
    ("No API keys yet", "A key lets a script call the API, with only the permissions that you give it."),
    "It stops working at once, as does any key or sign-in made with it.",
    make="create",
    delete="revoke",
)
_LIFETIMES = {"7d": "A week", "30d": "30 days", "90d": "90 days", "365d": "A year", "never": "Until it is revoked"}


def draw() -> None:
    _SECTION.draw(_SECTION.items(), _card, _fields)


def _fields(form: Form) -> None:
    form.text("name", "Key name", placeholder="shop")
    accounts = [each["name"] for each in session.offered("account/list") if session.may(USE_ACCOUNT, each["name"])]
    account = accounts and form.choice("account", "Service account", accounts, placeholder="None: it acts for you")
    roles.permissions_field(form, placeholder="All that the account holds" if account else None)
    roles.field(form, placeholder="None", help="They give sight of agents that are limited to them; no permissions.")
    form.choice("expires", "It lasts", _LIFETIMES, "365d", format_func=_LIFETIMES.get)


def _card(key: Item) -> None:
    whose = f"the account {key['account']}" if key["account"] else literal.who(key["person"])
    held = "All that its account holds" if key["permissions"] is None else ", ".join(key["permissions"]) or "Nothing"
    ends, used = (key[each] and session.local(key[each]) for each in ("expires_at", "used_at"))
    _SECTION.header(key["name"], f"Acts for {whose}\n{held}", "expired" if key["expired"] else None)
    literal.quiet(f"Made {session.local(key['created_at'])}. Last used: {used or 'never'}. Ends: {ends or 'never'}.")
    if made := making.just_made(_SECTION.op, key["name"]):
        literal.alert("Created. Copy the key now: it is shown only this once.", "success")
        literal.code(made["token"])
