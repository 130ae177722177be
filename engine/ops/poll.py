"""Ops on polls."""

from wakeful.engine.declarations.poll import Poll
from wakeful.engine.ops.lookout import LookoutView, described
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, page_of_views
from wakeful.engine.outside.reads import ApprovedReads, approved_hosts
from wakeful.engine.permissions import ALLOW_HOST, USE_SECRET
from wakeful.engine.refusals import Forbidden, Invalid, NotFound, Problem
from wakeful.engine.sources.lookouts import Lookouts, OpenLookout


class PollView(LookoutView):
    url: str
    format: str


@op("poll/put", scope="name")
def put(call: Writing, args: Poll) -> PollView:
    """Save a poll, or replace the one of that name. This approves its GETs. Its topic is `poll.NAME.item`."""
    hosts = (f"{ALLOW_HOST}:{host}" for host in approved_hosts(args.address, args.hosts))
    call.caller.require_to_grant([*hosts, *([f"{USE_SECRET}:{args.secret}"] if args.secret else [])])
    try:
        ApprovedReads(call.engine, args.address, args.hosts, args.secret)
    except (Forbidden, NotFound) as refusal:
        raise Invalid.of(Problem("secret", refusal.message)) from None
    return _view(call, call.engine.service(Lookouts).put(call.commit, args))


@op("poll/list")
def list_polls(call: Reading, listing: Listing) -> Page[PollView]:
    """Every poll, with its state, last success and last error."""
    views = [_view(call, each) for each in call.engine.service(Lookouts).every(Poll)]
    return page_of_views(call.reader, views, PollView, listing)


@op("poll/look", scope="name")
def look(call: Working, args: ByName) -> PollView:
    """Look now, and answer when the look is over. Its `state` says how it went."""
    lookout = call.engine.service(Lookouts).look_now(Poll, args.name)
    return call.write(lambda writing: _view(writing, lookout))


@op("poll/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a poll, and its memory of what it has seen. Its events stay."""
    call.engine.service(Lookouts).delete(call.commit, Poll, args.name)
    return Empty()


def _view(call: Reading | Writing, lookout: OpenLookout) -> PollView:
    return PollView.of(dict(lookout.declared) | described(lookout, call.engine.clock()))
