"""System: whether the servers keep up, and what becomes of the store."""

from wakeful.pages.widgets import layout, session
from wakeful.pages.widgets.system import backups, overview, retention

_SECTIONS = {
    "Overview": ("system/get", overview.render),
    "Retention": ("retention/get", retention.render),
    "Backups": ("system/get", backups.render),
}


def render() -> None:
    layout.heading("System", f"Live. Times are in {session.zone().key}.")
    layout.tabs({title: draw for title, (op, draw) in _SECTIONS.items() if session.may(op)}, in_url=True)
