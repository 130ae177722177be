"""Sign-offs: the cards that wait for a person, and those lately decided."""

import streamlit as st

from wakeful.pages.widgets import cards, layout, literal, live, session
from wakeful.pages.widgets.session import Item

_AT_ONCE = 10


def open_cards() -> Item:
    return session.call("signoff/list", q="status = 'open'")


def render() -> None:
    # A card keeps its place, decided or not, until the viewer clears it: a click must never land on its neighbour.
    places: list[str] = session.visit().setdefault("cards", [])
    waiting = live.watch(open_cards)["items"][::-1]
    places += [card["id"] for card in waiting if card["id"] not in places][: _AT_ONCE - len(places)]
    shown = live.watch(lambda: _by_id(places))
    decided = [card_id for card_id in places if shown[card_id]["status"] != "open"]

    layout.heading("Sign-offs", "A card is a question, or the exact request to be sent. Nothing leaves until you say.")
    with st.container():
        for card_id in places:
            cards.draw(shown[card_id])
        if not places:
            layout.empty("Nothing is waiting for you", "A card appears here when an agent has a request or a question.")
    more = any(card["id"] not in shown for card in waiting)
    with st.container(horizontal=True, vertical_alignment="center"):
        if decided and st.button("Clear decided cards"):
            places[:] = [card_id for card_id in places if card_id not in decided]
            st.rerun()
        if more:
            literal.quiet("More are waiting. They take the place of the cards that you clear.")
    _recent(
        [
            card
            for card in session.items("signoff/list", q="status != 'open'", limit=_AT_ONCE)
            if card["id"] not in shown
        ]
    )


def _by_id(ids: list[str]) -> dict[str, Item]:
    found = session.items("signoff/list", q=f"id in ({', '.join(map(session.quoted, ids))})") if ids else []
    return {card["id"]: card for card in found}


def _recent(decided: list[Item]) -> None:
    if not decided:
        return
    st.header("Recently decided", anchor=False)
    table = layout.Table("decided", {"Decided": 2, "Outcome": 1.2, "Request": 5, "By": 2})
    for card in sorted(decided, key=lambda card: card["decided_at"], reverse=True):
        when, outcome, request, by = table.row(card["id"])
        with when:
            literal.text(session.local(card["decided_at"]))
        with outcome:
            layout.status(card["outcome"] or card["status"])
        with request:
            literal.text(cards.heading(card), quiet=cards.summary(card))
        with by:
            literal.text(card["decided_by"], quiet=card["reason"], label="By")
