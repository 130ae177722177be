"""Knowledge: the domains, a domain's notes, one note, and a search of them."""

from functools import partial

import streamlit as st

from wakeful.pages.widgets import layout, literal, live, session
from wakeful.pages.widgets.data import note
from wakeful.pages.widgets.session import Item

_A_PAGE = 20
_LONGEST_EXCERPT = 240


def render() -> None:
    actions = layout.heading("Knowledge", "The notes that agents keep. A model is given those that bear on its task.")
    domains = {each["name"]: each for each in live.watch(lambda: session.offered("knowledge/domains"))}
    name, key = st.query_params.get("domain"), st.query_params.get("key")
    with actions:
        may_add = session.may("knowledge/put", name)
        adding = may_add and "add" in st.query_params
        if may_add and not adding and st.button("Add a note", icon=":material/add:", type="primary"):
            session.go("knowledge", add="note", **({"domain": name} if name else {}))
    if name or adding:
        with st.container(horizontal=True, vertical_alignment="center"):
            session.link("knowledge", "All domains", ":material/arrow_back:")
            if name and (key or adding):
                session.link("knowledge", literal.span(name), ":material/folder:", domain=name)
    if adding:
        note.add(list(domains), name)
    elif name and key:
        note.draw(name, key)
    else:
        _browse(domains, name)


def _browse(domains: dict[str, Item], name: str | None) -> None:
    if name:
        literal.text(name, strong=True, quiet=_about(domains[name]) if name in domains else None)
    if query := layout.search("Search this domain" if name else "Search every note").strip():
        found = session.items("knowledge/search", query=query, domain=name, limit=_A_PAGE)
        _notes(found, "No note matches", "A search matches whole words, in a note's key or its text.")
    elif name:
        layout.tabs({"Notes": partial(_all_notes, name), "Changes": partial(_changes, name)}, in_url=True)
    elif domains:
        _domains(sorted(domains.values(), key=lambda domain: not domain["notes"]))
    else:
        layout.empty("No knowledge yet", "Each agent has a domain of notes. Make an agent, or add a note.")


def _about(domain: Item) -> str:
    owner = f"Owned by {domain['owner']}." if domain["owner"] else "No agent owns it."
    readers = f" Read by {', '.join(domain['readers'])}." if domain["readers"] else ""
    return f"{literal.counted(domain['notes'], 'note')}. {owner}{readers}"


def _domains(domains: list[Item]) -> None:
    pager = layout.Pager("domains")
    start = int(pager.cursor or 0)
    table = layout.Table("domain", {"Domain": 3, "Notes": 1.2, "Owner": 2.5, "Readers": 3.5})
    for domain in domains[start : start + _A_PAGE]:
        name, notes, owner, readers = table.row(domain["name"])
        with name:
            session.link("knowledge", domain["name"], domain=domain["name"])
        with notes:
            literal.text(f"{domain['notes']:,}", label="Notes")
        with owner:
            literal.text(domain["owner"] or "None", label="Owner")
        with readers:
            literal.some(domain["readers"], 3, "None", label="Readers")
    pager.buttons(str(start + _A_PAGE) if start + _A_PAGE < len(domains) else None)


def _all_notes(domain: str) -> None:
    pager = layout.Pager(f"notes of {domain}")
    page = live.watch(lambda: session.call("knowledge/list", domain=domain, limit=_A_PAGE, cursor=pager.cursor))
    _notes(page["items"], "No notes yet", "Its agent writes them with knowledge/put, and you can add your own.")
    pager.buttons(page["next"])


def _notes(notes: list[Item], *if_none: str) -> None:
    if not notes:
        layout.empty(*if_none)
        return
    table = layout.Table("note", {"Note": 6, "Domain": 1.5, "Changed": 2.2, "": 0.8})
    for position, each in enumerate(notes):
        words, domain, changed, link = table.row(str(position))
        with words:
            literal.text(each["key"], strong=True, quiet=_excerpt(each["text"]))
        with domain:
            literal.text(each["domain"], label="Domain")
        with changed:
            literal.text(session.local(each["updated_at"]), quiet=f"by {literal.who(each['updated_by'])}")
        with link:
            session.link("knowledge", "Open", domain=each["domain"], key=each["key"])


def _changes(domain: str) -> None:
    pager = layout.Pager(f"changes of {domain}")
    page = live.watch(lambda: session.call("knowledge/history", domain=domain, limit=_A_PAGE, cursor=pager.cursor))
    if not page["items"]:
        layout.empty("No changes yet", "Every version of every note is listed here, deletions too.")
        return
    table = layout.Table("change", {"Note": 6, "Version": 1.5, "When": 2.2, "": 0.8})
    for position, each in enumerate(page["items"]):
        words, version, when, link = table.row(str(position))
        with words:
            literal.text(each["key"], strong=True, quiet=_excerpt(each["text"] or ""))
        with version:
            literal.text(f"{each['version']}{'' if each['text'] else ', deleted'}", label="Version")
        with when:
            literal.text(session.local(each["time"]), quiet=f"by {literal.who(each['actor'])}")
        with link:
            session.link("knowledge", "Open", domain=domain, key=each["key"])
    pager.buttons(page["next"])


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_EXCERPT else line[:_LONGEST_EXCERPT] + "…"
