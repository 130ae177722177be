"""One note: adding, reading, correcting and deleting it, and its history."""

from difflib import unified_diff
from itertools import islice, zip_longest
from typing import Any

import streamlit as st

from wakeful.engine.refusals import Conflict, Refusal
from wakeful.pages.widgets import acting, layout, literal, live, session
from wakeful.pages.widgets.form import select
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import tasks

_A_PAGE = 10


def add(domains: list[str], domain: str | None) -> None:
    with st.form("new-note"):
        left, right = st.columns([1, 2])
        with left:
            chosen = select("Domain", domains, domain, accept_new_options=True, key=f"note-domain/{domain}")
        key = right.text_input("Key", placeholder="refund policy")
        text = st.text_area("Text", height=220)
        if not st.form_submit_button("Save note", type="primary"):
            return
        try:
            saved = session.call("knowledge/put", domain=chosen or "", key=key, text=text, if_version=0)
        except Refusal as refusal:
            literal.alert(refusal.message)
            return
    session.go("knowledge", domain=saved["domain"], key=saved["key"])


def draw(domain: str, key: str) -> None:
    which = {"domain": domain, "key": key}
    found = live.watch(lambda: session.items("knowledge/history", **which, limit=1))
    if not found:
        layout.empty("There is no such note", f'{domain} has never had a note "{key}".')
        return
    state: dict[str, Any] = session.visit().setdefault(f"note {domain}/{key}", {})
    with st.container():
        acting.outcome()
    with st.container(border=True, key="note"):
        (latest,) = found
        literal.text(latest["key"], strong=True, quiet=_about(latest))
        if state:
            _correct(which, latest, state)
        elif latest["text"]:
            _read(which, latest, state)
        else:
            literal.text("It is deleted. You can restore a version from its history.")
    st.header("History", anchor=False)
    _history(which, latest)


def _about(revision: Item) -> str:
    did = "written" if revision["text"] else "deleted"
    who, when = literal.who(revision["actor"]), session.local(revision["time"])
    return f"Version {revision['version']}, {did} by {who} on {when}"


def _guard(latest: Item) -> int:
    return int(latest["version"]) if latest["text"] else 0


def _read(which: Item, latest: Item, state: dict[str, Any]) -> None:
    literal.passage(latest["text"])
    with st.container(horizontal=True):
        opened = {"text": latest["text"], "opened": latest["version"], "over": latest["version"]}
        if session.may("knowledge/put", which["domain"]):
            st.button("Correct", icon=":material/edit:", on_click=state.update, args=(opened,))
        if session.may("knowledge/delete", which["domain"]) and layout.confirmed(
            "Delete", f"note version {latest['version']}", "Agents stop seeing it. Its history stays."
        ):
            with acting.attempt():
                session.call("knowledge/delete", **which, if_version=latest["version"])


def _correct(which: Item, latest: Item, state: dict[str, Any]) -> None:
    """A save is held to the version that was opened, so it cannot overwrite a change that the viewer has not seen."""
    text = st.text_area("Text", state["text"], key=f"{which}/{state['opened']}", height=220)
    with st.container(horizontal=True):
        saving = st.button("Save correction", type="primary")
        st.button("Cancel", on_click=state.clear, type="tertiary")
    if not saving:
        return
    try:
        session.call("knowledge/put", **which, text=text, if_version=state["over"])
    except Conflict:
        state["over"] = _guard(latest)
        changed = f"{literal.who(latest['actor'])} changed it meanwhile: see its history, below."
        literal.alert(f"Not saved, because {changed} Save again to replace that version with yours.", "warning")
    except Refusal as refusal:
        literal.alert(refusal.message)
    else:
        state.clear()
        st.rerun()


def _history(which: Item, latest: Item) -> None:
    pager = layout.Pager(f"history of {which}")
    # One more than is shown, for the last to be compared with.
    q = pager.cursor and f"version <= {pager.cursor}"
    versions = session.items("knowledge/history", **which, q=q, limit=_A_PAGE + 1)
    for revision, before in islice(zip_longest(versions, versions[1:]), _A_PAGE):
        with st.container(key=f"row-version-{revision['version']}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                literal.text(_about(revision))
                if revision["task"]:
                    tasks.link(revision["task"])
                if revision["text"] not in (None, latest["text"]) and session.may("knowledge/put", which["domain"]):
                    _restore(which, revision, latest)
            st.code(_difference(before, revision), language="diff", wrap_lines=True)
    pager.buttons(str(versions[-1]["version"]) if len(versions) > _A_PAGE else None)


def _restore(which: Item, revision: Item, latest: Item) -> None:
    if st.button("Restore", f"restore-{revision['version']}-over-{latest['version']}", icon=":material/undo:"):
        with acting.attempt():
            session.call("knowledge/put", **which, text=revision["text"], if_version=_guard(latest))


def _difference(before: Item | None, after: Item) -> str:
    old, new = _lines(before), _lines(after)
    lines = islice(unified_diff(old, new, lineterm="", n=2), 3, None)  # Past its heading.
    return "\n".join("…" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines)


def _lines(revision: Item | None) -> list[str]:
    return str(revision["text"]).split("\n") if revision and revision["text"] else []
