"""One thread of a desk: its messages, tasks and cards, in the order that they came."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from wakeful.engine.permissions import actor_of
from wakeful.engine.refusals import Forbidden
from wakeful.pages.widgets import layout, literal, live, session
from wakeful.pages.widgets.session import Item
from wakeful.pages.widgets.signoffs import cards
from wakeful.pages.widgets.work import tasks

_AT_ONCE = 25
_MOST = 1000
_MOST_CARDS = 10
_HEIGHT = 400


class _Entry(NamedTuple):
    time: datetime
    draw: Callable[[], None]


def listed(op: str, q: str, limit: int = 100, **more: object) -> Item:
    """A page of a list, which is empty if the viewer may read the desk but not this."""
    try:
        return session.call(op, q=q, limit=limit, **more)
    except Forbidden:
        return {"items": [], "next": None}


class Thread:
    def __init__(self, agent: str, name: str) -> None:
        self.agent, self.name = agent, name
        self._key = f"thread-{agent}/{name}"
        self._just_opened = session.visit().get("thread") != self._key
        if self._just_opened:
            session.visit().update({"thread": self._key, "in thread": {"limit": _AT_ONCE, "cards": []}})
        self._state: dict[str, Any] = session.visit()["in thread"]
        limit = self._state["limit"]
        here = f"agent = {session.quoted(agent)} and thread {f'= {session.quoted(name)}' if name else 'is null'}"
        self._messages = live.watch(lambda: session.call("desk/list", agent=agent, thread=name, limit=limit))
        self._tasks = live.watch(lambda: listed("task/list", here, limit, results=False))
        self._open = live.watch(lambda: listed("signoff/list", f"{here} and status = 'open'"))["items"][::-1]

        # As on the Sign-offs page, a card keeps its place once decided: a click must never land on its neighbour.
        places = self._state["cards"]
        places += [card["id"] for card in self._open[:_MOST_CARDS] if card["id"] not in places]
        ids = {*places, *(each["signoff"] for each in self._messages["items"] if each["signoff"])}
        among = f"id in ({', '.join(map(session.quoted, ids))})"
        found = live.watch(lambda: listed("signoff/list", among, _MOST))["items"] if ids else []
        self._cards = {card["id"]: card for card in found}
        self.being_edited: set[str] = set()
        """Once drawn, the cards that show an edit which the engine has not been given."""

    @property
    def open_cards(self) -> list[Item]:
        """Those that are drawn, and that a reply of this viewer's could decide."""
        drawn = (card for card in self._open if card["id"] in self._state["cards"])
        return [card for card in drawn if card["kind"] != "unknown" and cards.may_decide(card)]

    def plainly_meant(self) -> Item | None:
        """The card that a reply is to, unless the viewer chooses another."""
        only = next(iter(self.open_cards), None) if len(self._state["cards"]) == 1 else None
        # After anything else has been said, a "yes" may be to that.
        if only and all(each["time"] <= only["created_at"] for each in self._messages["items"]):
            return only
        return next((card for card in reversed(self.open_cards) if card["kind"] == "question"), None)

    def let_decided_cards_go(self) -> None:
        self._state["cards"].clear()

    def draw(self) -> None:
        entries = self._entries()
        # Following the end would slide one card's buttons under a pointer that was on another's.
        follows = self._just_opened or (len(self._state["cards"]) < 2 and self._state["limit"] == _AT_ONCE)
        with st.container(key=self._key, height=_HEIGHT if entries else "content", border=True, autoscroll=follows):
            self._older()
            for entry in entries:
                entry.draw()
            if not entries:
                literal.text("Nothing here yet", strong=True, quiet="Its reports, questions and tasks will show here.")
        with st.container():
            if len(self._open) > _MOST_CARDS:
                literal.quiet(f"Over {_MOST_CARDS} cards are waiting in this thread. More show as you decide these.")
            elif self._open and len(self._state["cards"]) > 1:
                literal.quiet(f"Waiting for you in this thread: {literal.counted(len(self._open), 'card')}.")

    def _entries(self) -> list[_Entry]:
        places = self._state["cards"]
        said = [_Entry(each["time"], partial(self._message, each)) for each in self._messages["items"][::-1]]
        done = [_Entry(each["created_at"], partial(_task, each)) for each in self._tasks["items"][::-1]]
        # Only as far back as both lists reach, or the thread would have gaps that it does not show.
        starts = [entries[0].time for entries, page in ((said, self._messages), (done, self._tasks)) if page["next"]]
        recent = [entry for entry in (*said, *done) if all(entry.time >= start for start in starts)]
        asked = [
            _Entry(card["created_at"], partial(self._card, card))
            for card in self._cards.values()
            if card["id"] in places
        ]
        return sorted([*recent, *asked[::-1]], key=lambda entry: entry.time)

    def _card(self, card: Item) -> None:
        if cards.draw(card).is_being_edited:
            self.being_edited.add(card["id"])

    def _older(self) -> None:
        limit = self._state["limit"]
        if not (self._messages["next"] or self._tasks["next"]):
            return
        if limit < _MOST:
            more = {"limit": min(2 * limit, _MOST)}
            st.button("Show older", on_click=self._state.update, args=(more,), icon=":material/history:")
        else:
            literal.quiet("There is more. The ops desk/list and task/list give it all.")

    def _message(self, message: Item) -> None:
        its_own = message["author"] == actor_of(self.agent)
        asked = self._cards.get(message["signoff"]) if its_own else None
        if asked and asked["id"] in self._state["cards"]:
            return
        bubble = st.chat_message("assistant" if its_own else "user", avatar=_avatar(message["author"]))
        with bubble.container(gap="xxsmall"):
            about = f" · in reply to card {message['signoff']}" if message["signoff"] and not its_own else ""
            author = self.agent if its_own else literal.who(message["author"])
            literal.quiet(f"{author} · {session.local(message['time'])}{about}")
            literal.passage(message["text"])
            replies = (each for each in self._messages["items"] if each is not message)
            if asked and asked["decided_by"] and all(each["signoff"] != asked["id"] for each in replies):
                literal.quiet(cards.decision(asked))


def _avatar(author: str) -> str:
    return ":material/smart_toy:" if author.startswith(actor_of("")) else ":material/person:"


def _task(task: Item) -> None:
    with st.container(key=f"line-{task['id']}", horizontal=True, vertical_alignment="center"):
        tasks.link(task["id"])
        layout.status(task["status"])
        literal.quiet(" · ".join(filter(None, [task["title"], tasks.about(task)])))
