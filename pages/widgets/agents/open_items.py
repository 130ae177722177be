"""The list behind an agent's count of open items. Records open on the Data page, and the rest on the agent's."""

from wakeful.pages.widgets import layout, literal, live, session
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.work import tasks

TAB = "Open items"

_A_PAGE = 25


def are_listed_here(row: Item) -> bool:
    return bool(row["open_items"]["state"] == "ok" and row["open_query"]["source"] != "record")


def link(row: Item, label: str) -> None:
    query = row["open_query"]
    if are_listed_here(row):
        session.link("agent", label, name=row["name"], tab=TAB)
    else:
        session.link("data", label, collection=query["of"], **({"q": query["q"]} if query["q"] else {}))


def draw(query: Item) -> None:
    of_tasks, pager = query["source"] == "task", layout.Pager(TAB)
    asked: Item = {"q": f"agent = {session.quoted(query['of'])} and ({query['q']}\n)", "limit": _A_PAGE}
    asked |= {"agent": query["of"], "results": False} if of_tasks else {}
    page = live.watch(lambda: session.call(f"{query['source']}/list", cursor=pager.cursor, **asked))
    if not page["items"]:
        layout.empty("Nothing is open", "What it counts as open will be listed here.")
    elif of_tasks:
        tasks.table(page["items"])
    else:
        _cards(page["items"])
    pager.buttons(page["next"])


def _cards(cards: list[Item]) -> None:
    table = layout.Table("card", {"Sign-off": 5, "Status": 1.5, "Asked": 2, "": 1.2})
    for card in cards:
        title, status, asked, task = table.row(card["id"])
        with title:
            literal.text(card["title"])
        with status:
            layout.status(card["status"])
        with asked:
            literal.text(session.local(card["created_at"]), label="Asked")
        with task:
            session.link("task", "Its task", id=card["task"])
    session.link("signoffs", "Decide under Sign-offs", ":material/approval:")
