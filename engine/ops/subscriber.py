"""Ops on subscribers."""

from datetime import datetime
from typing import Any

from wakeful.engine.insight.wording import trigger_in_words
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import Listing, Page, View, page_of_views
from wakeful.engine.roster import path_of
from wakeful.store.schedules import Schedule


class SubscriberView(View):
    agent: str
    name: str
    trigger: dict[str, Any]
    wakes: str
    """The trigger in words."""
    paused: bool
    next_at: datetime | None
    """Its next slot, if it is on the clock."""


@op("subscriber/list", for_agents=True)
def list_subscribers(call: Reading, listing: Listing) -> Page[SubscriberView]:
    """Every agent's subscribers."""
    roster = call.engine.roster
    next_at = {schedule.name: schedule.next_at for schedule in call.reader.rows(Schedule)}
    views = [
        SubscriberView(
            agent=member.name,
            name=name,
            trigger=subscriber.trigger.document(),
            wakes=trigger_in_words(subscriber.trigger),
            paused=roster.is_paused(member.name, name),
            next_at=next_at.get(path_of(member.name, name)),
        )
        for member in roster.by_name()
        for name, subscriber in member.subscribers.items()
    ]
    return page_of_views(call.reader, views, SubscriberView, listing)
