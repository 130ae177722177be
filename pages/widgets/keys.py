"""API keys: making one, which is shown once, and revoking it."""

from wakeful.engine.ops.registry import ops
from wakeful.pages.widgets import literal, making, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "key",
    ("No API keys yet", "A key lets a script call the API, with only the permissions that you give it."),
    "It stops working at once, as does any sign-in made with it.",
    make="create",
    delete="revoke",
)


def draw() -> None:
    _SECTION.draw(_SECTION.items(), _card, _fields)


def _fields(form: Form) -> None:
    form.text("name", "Key name", placeholder="shop")
    form.choices(
        "permissions", "Permissions", ops(), help="Pick ops, or type one such as `event/publish:app.orders.*`."
    )


def _card(key: Item) -> None:
    _SECTION.header(key["name"], f"{', '.join(key['permissions'])}\nMade {session.local(key['created_at'])}")
    if made := making.just_made(_SECTION.op, key["name"]):
        literal.alert("Created. Copy the key now: it is shown only this once.", "success")
        literal.code(made["token"])
