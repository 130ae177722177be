"""Packages: adding one from git, what each owns, and what is wrong with it."""

from contextlib import suppress

import streamlit as st

from wakeful.engine.packages.faults import Fault
from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import layout, literal, live, making, session
from wakeful.pages.widgets.session import Item

_ADD = "package/add"
_MOST_FAULTS = 20
_BADGES = {"applied": "healthy", "broken": "failing", "stale": "late"}


def draw() -> None:
    listed, new = st.columns([3, 2], gap="large")
    with new, st.container(border=True):
        _add()
    with listed:
        packages = live.watch(lambda: session.items("package/list", limit=1000))
        for package in packages:
            with st.container(border=True, key=f"package-{package['name']}"):
                _package(package)
        if not packages:
            layout.empty(
                "No packages yet",
                "A package is a folder of agents, ingresses, topics and collections, as YAML."
                " Drop one into packages/ in the server's home, or add one from git.",
            )


def _add() -> None:
    st.subheader("Add from git", anchor=False)
    form = making.form_for(_ADD)
    about = "Add only what you trust: a package sets its own agents' permissions, secrets and host rules."
    form.text("url", "Repository", placeholder="https://example.com/team/agents.git", autocomplete="off", help=about)
    form.text("name", "Package name", placeholder="The repository's")
    form.text("ref", "Branch or tag", placeholder="The default branch")
    making.submit(form, _ADD, "Add package")


def _package(package: Item) -> None:
    name, url = package["name"], package["url"]
    with st.container(horizontal=True, vertical_alignment="center"):
        literal.text(name, strong=True, quiet=url or "A folder in the server's home")
        layout.status(_BADGES.get(package["state"]) or package["state"])
    _trouble(package)
    literal.text(", ".join(each.replace("/", " ") for each in package["owns"]) or "Nothing of it is running.")
    if package["applied_at"]:
        literal.quiet(f"Last applied {session.local(package['applied_at'])}")
    if url:
        _repository(package)


def _repository(package: Item) -> None:
    name, at = package["name"], f"{package['ref'] or 'the default branch'} at {package['revision'][:10]}"
    literal.quiet(f"Last fetched {session.local(package['fetched_at'])}: {at}")
    with st.container(horizontal=True):
        if st.button("Fetch now", key=f"fetch-{name}"):
            with suppress(Invalid):  # The package's own error says why.
                session.call("package/update", name=name)
            st.rerun()
        if layout.confirmed("Remove", f"package {name}", "Its agents leave the grid. Their history stays."):
            making.delete("package/remove", name, _ADD)


def _trouble(package: Item) -> None:
    if package["error"]:
        literal.alert(package["error"], "warning")
    if faults := package["faults"]:
        meanwhile = "Its last good version is running" if package["owns"] else "Nothing is applied"
        more = f" The first {_MOST_FAULTS} of {len(faults)} faults:" if len(faults) > _MOST_FAULTS else ""
        literal.alert(f"{meanwhile} until this is mended.{more}")
        literal.code("\n".join(str(Fault(**each)) for each in faults[:_MOST_FAULTS]))
