"""Folders: watching one, how each is, and what it has lately seen."""

import streamlit as st

from wakeful.pages.widgets import layout, literal, live, making, session
from wakeful.pages.widgets.session import Item

_PUT = "folder/put"
_RECENT = 8
_BADGES = {"watching": "healthy", "missing": "failing"}


def draw() -> None:
    listed, new = st.columns([3, 2], gap="large")
    folders = session.items("folder/list", limit=1000)
    live.watch(lambda: [(each["name"], each["error"], each["files"]) for each in session.items("folder/list")])
    with new, st.container(border=True):
        _put([each["name"] for each in folders])
    with listed:
        for folder in folders:
            with st.container(border=True, key=f"folder-{folder['name']}"):
                _folder(folder)
        if not folders:
            layout.empty("No folders yet", "Watch a folder on the server, and each new file in it can wake an agent.")


def _put(taken: list[str]) -> None:
    st.subheader("Watch a folder", anchor=False)
    form = making.form_for(_PUT)
    form.text("name", "Folder name", placeholder="inbox")
    form.text("path", "Path on the server", placeholder="/srv/inbox", help="Files that are there already wake nobody.")
    about = "Globs, such as `*.csv` or `reports/**`. Type one and press Enter."
    form.choices("include", "Include", placeholder="Every file", help=about)
    form.choices("ignore", "Ignore", placeholder="Nothing more", help=about)
    form.text("settle", "Settling time", placeholder="2s", help="How long a file must hold still to count as whole.")
    form.flag("hidden", "Take hidden and temporary files too")
    making.submit(form, _PUT, "Replace folder" if form.document.get("name") in taken else "Watch folder")


def _folder(folder: Item) -> None:
    name, made = folder["name"], making.just_made(_PUT)
    with st.container(horizontal=True, vertical_alignment="center"):
        literal.text(name, strong=True, quiet=f"Its topics start with file.{name}")
        layout.status(_BADGES.get(folder["state"]) or folder["state"])
        if layout.confirmed("Delete", f"folder {name}", "It is no longer watched. Its files and events stay."):
            making.delete("folder/delete", name, _PUT)
    literal.code(folder["path"])
    if folder["error"]:
        literal.alert(folder["error"])
    literal.quiet(_in_words(folder))
    if made and made["name"] == name:
        session.link("edit", "Next: make an agent that it wakes", ":material/arrow_forward:")
    recent = st.expander("Recent changes", key=f"changes-{name}", on_change="rerun")
    if recent.open:
        with recent:
            _changes(name)


def _in_words(folder: Item) -> str:
    ignored = [*folder["ignore"], *([] if folder["hidden"] else ["hidden and temporary files"])]
    taken = ", ".join(folder["include"]) or "every file"
    rules = f"Takes {taken} once still for {folder['settle']}." + (f" Ignores {', '.join(ignored)}." if ignored else "")
    when = session.local(folder["scanned_at"]) if folder["scanned_at"] else "not since the server started"
    return f"{rules}\nFiles seen: {folder['files']:,}. Last read: {when}."


def _changes(name: str) -> None:
    q = f"source = {session.quoted(f'folder:{name}')}"
    lines = live.watch(lambda: session.items("activity/list", q=q, limit=_RECENT))
    for line in lines:
        change = line["topic"].rpartition(".")[2].capitalize()
        literal.text(line["title"], quiet=f"{change}, {session.local(line['time'])}")
    if not lines:
        literal.quiet("Nothing has changed yet.")
