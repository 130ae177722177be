"""Folders: watching one, how each is, and what it has lately seen."""

from functools import partial

from wakeful.pages.widgets import lately, layout, literal, live, session
from wakeful.pages.widgets.form import Form
from wakeful.pages.widgets.sections import Section
from wakeful.pages.widgets.session import Item

_SECTION = Section(
    "folder",
    ("No folders yet", "Watch a folder on the server, and each new file in it can wake an agent."),
    "It is no longer watched. Its files and events stay.",
)
_DECLARED = ("name", "path", "include", "ignore", "settle", "hidden", "runs_on")
_RECENT = 8


def draw() -> None:
    live.watch(lambda: [(each["name"], each["error"], each["files"]) for each in _SECTION.items()])
    _SECTION.draw(_SECTION.items(), _card, _fields)


def _fields(form: Form) -> None:
    form.text("name", "Folder name", placeholder="inbox", disabled=bool(form.saved))
    form.text("path", "Path on the server", placeholder="/srv/inbox", help="Files that are there already wake nobody.")
    about = "Globs, such as `*.csv` or `reports/**`. Type one and press Enter."
    form.choices("include", "Include", placeholder="Every file", help=about)
    form.choices("ignore", "Ignore", placeholder="Nothing more", help=about)
    form.text("settle", "Settling time", placeholder="2s", help="How long a file must hold still to count as whole.")
    form.flag("hidden", "Take hidden and temporary files too")
    form.text("runs_on", "Runs on", placeholder="Any node", help="The role of the nodes that have this folder.")


def _card(folder: Item) -> None:
    name = folder["name"]
    _SECTION.header(name, f"Its topics start with file.{name}", folder["state"])
    literal.code(folder["path"])
    if folder["error"]:
        literal.alert(folder["error"], "warning" if folder["state"] == "starting" else "error")
    literal.quiet(_in_words(folder))
    _SECTION.edit_button({key: folder[key] for key in _DECLARED})
    _SECTION.next_step(name, "file")
    if session.may("activity/list"):
        layout.panel("Recent changes", f"changes-{name}", partial(_changes, name))


def _in_words(folder: Item) -> str:
    ignored = [*folder["ignore"], *([] if folder["hidden"] else ["hidden and temporary files"])]
    taken = ", ".join(folder["include"]) or "every file"
    rules = f"Takes {taken} once still for {folder['settle']}." + (f" Ignores {', '.join(ignored)}." if ignored else "")
    when = session.local(folder["scanned_at"]) if folder["scanned_at"] else "never"
    if folder["runs_on"]:
        rules += f" Runs on {folder['runs_on']}."
    if folder["node"]:
        when += f", by {folder['node']}"
    return f"{rules}\nFiles seen: {folder['files']:,}. Last read: {when}."


def _changes(name: str) -> None:
    q = f"source = {session.quoted(f'folder:{name}')}"
    lines = live.watch(lambda: session.items("activity/list", q=q, limit=_RECENT))
    for line in lines:
        change = line["topic"].rpartition(".")[2].capitalize()
        literal.text(line["title"], quiet=f"{change}, {session.local(line['time'])}")
    if not lines:
        literal.quiet(lately.none("Nothing has changed yet."))
