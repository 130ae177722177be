"""A channel, which is where notices go, and a notice that an agent sends to one."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Text
from wakeful.engine.declarations.values import Name

News = Literal["cards", "failures", "health", "secrets", "messages"]


class Channel(Declared):
    name: Name
    hears: list[News] = Field(list(get_args(News)), max_length=20)
    """New cards, failed tasks, unhealthy agents, dead secrets, and messages from agents that name no channel."""
    cards_for: list[Name] = Field([], max_length=100)
    """Only cards that are queued for one of these roles. Default: every card."""
    roles: list[Name] = Field([], max_length=100)
    """An agent with `visible_to` is heard of only by a channel that has one of those roles."""


class Notice(Declared):
    text: Annotated[Text, Field(min_length=1, max_length=4000)]
    """Plain text. Mentions, links and markup in it are made inert."""
    title: Annotated[Text, Field(max_length=200)] | None = None
    """Shown after the agent's name."""
    channel: Name | None = None
    """Default: every channel that hears `messages`."""
