"""Ops on NATS streams. None gives a password back."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from wakeful.engine import gains
from wakeful.engine.declarations.mail_servers import is_loopback
from wakeful.engine.declarations.stream import Security, Stream
from wakeful.engine.declarations.values import SecretText
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.permissions import ALLOW_HOST
from wakeful.engine.refusals import Invalid, Problem
from wakeful.engine.sources.streams.stream import OpenStream, State, require_the_client
from wakeful.engine.sources.streams.streams import Streams

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


class NewStream(Stream):
    password: SecretText | None = None
    """The user's password or, with no user, a token. Leave it out to keep it, for the same server and user."""


class StreamView(View):
    name: str
    host: str
    security: Security
    stream: str
    topic: str | None
    """The pattern of its events' topics. Null if it does not listen."""
    consumer: str | None
    """The name of its durable consumer in NATS."""
    state: State
    why: str
    """The state, in words."""
    waiting: int | None
    """How many messages NATS held for it at the last check. Null if that is not known."""
    events: int
    """How many it has made."""
    left_out: int
    """How many messages were too large to make one."""
    declaration: dict[str, Any]
    saved_at: datetime


@op("stream/put", scope="name")
def put(call: Writing, args: NewStream) -> StreamView:
    """Save a NATS JetStream stream, or replace the one of that name. Its topics are `nats.NAME.SUBJECT`."""
    call.caller.require(f"{ALLOW_HOST}:{args.place}")
    require_the_client()
    streams = call.engine.service(Streams)
    declared = Stream.parse({name: value for name, value in args.document().items() if name != "password"})
    old = streams.by_name.get(args.name)
    # A new one too, since an agent may have been given its name already.
    if not old or (old.declared.account, old.declared.stream) != (args.account, args.stream):
        _require_to_move(call, args.name)
    return _view(call.engine, streams.put(call.commit, declared, _password(args, old)))


@op("stream/list")
def list_streams(call: Reading, listing: Listing) -> Page[StreamView]:
    """Every stream, with its state and how many messages are waiting."""
    views = (_view(call.engine, each) for each in call.engine.service(Streams).by_name.copy().values())
    return page_of_views(call.reader, sorted(views, key=lambda each: each.saved_at)[::-1], StreamView, listing)


@op("stream/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a stream's settings, its password and its consumer. Its events stay, and so does the stream in NATS."""
    _require_to_move(call, args.name)  # Or it could be made again, elsewhere.
    call.engine.service(Streams).delete(call.commit, args.name)
    return Empty()


def _password(args: NewStream, old: OpenStream | None) -> str | None:
    if args.password:
        if args.secured_by == "none" and not is_loopback(args.server):
            raise Invalid.of(Problem("security", f"The password would cross the network to {args.host} in clear."))
        return args.password.get_secret_value()
    if old and old.declared.account == args.account:
        return old.password
    if args.user:
        why = "The server, user or security has changed, so give it again." if old else "This is required with a user."
        raise Invalid.of(Problem("password", why))
    return None


def _require_to_move(call: Writing, name: str) -> None:
    senders = (each for each in call.engine.roster.members.values() if each.caller.holds(f"nats/publish:{name}"))
    gains.require_to_overhear(call.engine, call.caller, senders)


def _view(engine: "Engine", stream: OpenStream) -> StreamView:
    declared = stream.declared
    said = {"host": declared.place, "security": declared.secured_by, "stream": declared.stream}
    topic = declared.topics if declared.listen else None
    return StreamView.of(vars(stream.saved) | stream.condition(engine)._asdict() | said | {"topic": topic})
