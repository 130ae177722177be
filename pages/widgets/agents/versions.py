"""An agent's versions: what each changed, and the way back to one."""

from difflib import unified_diff

import streamlit as st

from wakeful.engine.packages import yaml
from wakeful.pages.widgets import acting, layout, literal, session
from wakeful.pages.widgets.session import Item

_A_PAGE = 15


def draw(agent: Item) -> None:
    name, pager = agent["name"], layout.Pager("versions")
    page = session.call("agent/versions", name=name, limit=_A_PAGE, cursor=pager.cursor)
    may_restore = not agent["package"] and session.may("agent/put", name)
    table = layout.Table("version", {"Version": 2, "Saved": 2.2, "By": 3.3, "": 3})
    for version in page["items"]:
        number, document = version["version"], version["document"]
        title, saved, by, buttons = table.row(number)
        with title:
            state = "In force" if number == agent["version"] else "Deleted" if document is None else None
            literal.text(f"Version {number}", strong=True, quiet=state)
        with saved:
            literal.text(session.local(version["time"]), label="Saved")
        with by:
            literal.text(literal.who(version["actor"]), label="By")
        with buttons, st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
            if may_restore and document and document != agent["declaration"]:
                _restore(agent, version)
            is_open = layout.details(f"version-{number}")
        if is_open:
            with table.below():
                _changes(agent, version)
    pager.buttons(page["next"])


def _restore(agent: Item, version: Item) -> None:
    number = version["version"]
    if layout.confirmed("Go back to this", str(number), f"Version {number} is saved again, as a new version."):
        with acting.attempt():
            saved = session.call("agent/save", agent=version["document"], if_version=agent["version"])
            acting.say(f"Version {saved['version']} is now what version {number} was.")


def _changes(agent: Item, version: Item) -> None:
    number, document = version["version"], version["document"]
    before = session.items("agent/versions", name=agent["name"], q=f"version = {number - 1}")
    _diff("What it changed", before[0]["document"] if before else None, document)
    if document and document != agent["declaration"]:
        _diff("What going back to it would change", agent["declaration"], document)


def _diff(title: str, old: Item | None, new: Item | None) -> None:
    literal.text(title, strong=True)
    difference(old, new)


def difference(old: Item | None, new: Item | None) -> None:
    before, after = (yaml.dump(each).splitlines() if each else [] for each in (old, new))
    lines = list(unified_diff(before, after, lineterm=""))[3:]
    st.code("\n".join("…" if each.startswith("@@") else each for each in lines), language="diff", wrap_lines=True)
