"""Ops on channels. None gives a URL back."""

from datetime import datetime
from functools import partial
from typing import Literal

from wakeful.engine.declarations.channel import Channel, News
from wakeful.engine.declarations.values import SecretText
from wakeful.engine.notices import delivery
from wakeful.engine.notices.channels import Channels, OpenChannel
from wakeful.engine.notices.digest import Message
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, Tested, View, page_of_views
from wakeful.engine.refusals import Invalid, Problem


class NewChannel(Channel):
    url: SecretText | None = None
    """An Apprise URL, or the address of a Slack or Discord webhook. Leave it out to keep the saved one."""


class ChannelView(View):
    name: str
    service: str
    hears: list[News]
    cards_for: list[str]
    roles: list[str]
    state: Literal["new", "healthy", "failing"]
    """`new` until a message has reached it."""
    last_success_at: datetime | None
    last_error: str | None
    last_error_at: datetime | None
    due_at: datetime | None
    """When it is next told, if there may be news for it."""
    saved_at: datetime


@op("channel/put", scope="name")
def put(call: Working, args: NewChannel) -> ChannelView:
    """Save a channel for notices, or replace the one of that name. Only an owner may."""
    url, service = _admit(call, args)
    declared = Channel.parse({name: value for name, value in args.document().items() if name != "url"})
    return call.write(lambda writing: _view(call.engine.service(Channels).put(writing.commit, declared, url, service)))


@op("channel/test", scope="name")
def test(call: Working, args: NewChannel) -> Tested:
    """Send a test message to the channel that `channel/put` would save. With only a name, to the saved one."""
    url, service = _admit(call, args)
    message = Message("A test from Wakeful", f"Notices for {args.name} will come here.\n{call.engine.settings.url}/")
    undelivered = delivery.deliver(url, message)
    note = partial(call.engine.service(Channels).note_delivery, args.name, url, undelivered)
    call.write(lambda writing: note(writing.commit))
    return Tested(ok=not undelivered, why=undelivered.why if undelivered else f"{service} took a test message.")


@op("channel/list")
def list_channels(call: Reading, listing: Listing) -> Page[ChannelView]:
    """Every channel, with what it hears and how its last message fared."""
    views = map(_view, call.engine.service(Channels).by_name.copy().values())
    return page_of_views(call.reader, sorted(views, key=lambda each: each.saved_at)[::-1], ChannelView, listing)


@op("channel/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a channel and its URL. Only an owner may."""
    call.caller.require_everything("delete a channel")
    call.engine.service(Channels).delete(call.commit, args.name)
    return Empty()


def _admit(call: Working, args: NewChannel) -> tuple[str, str]:
    """The URL, and the name of its service."""
    # Agents write to a channel with no sign-off and no host rule.
    call.caller.require_everything("set up a channel")
    if args.url:
        return (url := args.url.get_secret_value()), delivery.service_of(url)
    if old := call.engine.service(Channels).by_name.get(args.name):
        return old.url, old.saved.service
    raise Invalid.of(Problem("url", "This is required."))


def _view(channel: OpenChannel) -> ChannelView:
    saved = channel.saved
    state = "failing" if saved.failures else "healthy" if saved.last_success_at else "new"
    return ChannelView.of(vars(saved) | dict(channel.declared) | {"state": state})
