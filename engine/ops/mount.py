"""Ops on the collections that partners share with this server. None gives a key back."""

from datetime import datetime

from wakeful.engine.declarations.mount import NewMount
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.refusals import Invalid, Problem, Unavailable
from wakeful.engine.sources.partners.mounts import Mounts
from wakeful.engine.sources.partners.partner import Partner, Revoked
from wakeful.store.partners import MountState


class MountView(View):
    name: str
    url: str
    state: MountState
    why: str | None
    """Why it is not `ok`."""
    since: datetime
    """When it came to be in that state."""
    created_at: datetime


@op("mount/put", scope="name")
def put(call: Working, args: NewMount) -> MountView:
    """Mount a partner's share as a read-only collection. Its changes make `record.NAME.*`. Only an owner may."""
    call.caller.require_everything("mount a collection")
    mounts, partner = (
        call.engine.service(Mounts),
        Partner(call.engine, args.name, args.url, args.key.get_secret_value()),
    )
    mounts.require_free(args.name)
    try:
        cursor = mounts.start(partner.changes(None)).result().cursor
    except Revoked:
        why = f"{partner.host} does not take this key for this URL. Check both, or ask the partner for a new share."
        raise Invalid.of(Problem("key", why)) from None
    except Unavailable as refusal:
        raise Invalid.of(Problem("url", refusal.message)) from None
    return call.write(lambda writing: MountView.of(mounts.put(writing.commit, partner, cursor)))


@op("mount/list")
def list_mounts(call: Reading, listing: Listing) -> Page[MountView]:
    """Every mount, and whether its partner answers."""
    views = [MountView.of(each) for each in call.engine.service(Mounts).by_name.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.created_at)[::-1], MountView, listing)


@op("mount/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Stop reading a partner's collection, and forget its key. Its events stay."""
    call.engine.service(Mounts).delete(call.commit, args.name)
    return Empty()
