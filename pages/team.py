"""Team: who may sign in, as what, and who has."""

from wakeful.pages.widgets import layout, session
from wakeful.pages.widgets.team import accounts, logins, people, provider, roles

_SECTIONS = {
    "People": ("person/list", people.draw),
    "Groups": ("group/list", people.draw_groups),
    "Roles": ("role/list", roles.draw),
    "Service accounts": ("account/list", accounts.draw),
    "Sign-ins": ("login/list", logins.draw),
    "Provider": ("provider/get", provider.draw),
}


def render() -> None:
    layout.heading("Team", "Who may sign in, what they may do, and where they are signed in.")
    layout.tabs({title: draw for title, (op, draw) in _SECTIONS.items() if session.may(op)}, in_url=True)
