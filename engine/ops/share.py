"""Ops on the collections that this server shares."""

from datetime import datetime

from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.sources.partners.shares import Shares
from wakeful.store.partners import Share


class NewShare(ByName):
    collection: Name
    """The one that the partner may read."""


class ShareView(View):
    name: str
    collection: str
    url: str
    created_at: datetime
    used_at: datetime | None
    """When its key was last used."""


class CreatedShare(ShareView):
    key: str
    """Shown only this once."""


@op("share/create", scope="name")
def create(call: Writing, args: NewShare) -> CreatedShare:
    """Let whoever has the key read one collection and its changes, and nothing else. Only an owner may."""
    call.caller.require_everything("share a collection")
    share, key = call.engine.service(Shares).create(call.commit, args.name, args.collection)
    return CreatedShare.of(dict(_view(call, share)) | {"key": key})


@op("share/list")
def list_shares(call: Reading, listing: Listing) -> Page[ShareView]:
    """Every share, and when it was last used."""
    views = [_view(call, each) for each in call.engine.service(Shares).by_name.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.created_at)[::-1], ShareView, listing)


@op("share/revoke", scope="name")
def revoke(call: Writing, args: ByName) -> Empty:
    """End a share at once. The partner keeps the events that have reached it."""
    call.engine.service(Shares).revoke(call.commit, args.name)
    return Empty()


def _view(call: Reading | Writing, share: Share) -> ShareView:
    url, used_at = f"{call.engine.settings.url}/shares/{share.name}", call.engine.service(Shares).last_use(share)
    return ShareView.of(vars(share) | {"url": url, "used_at": used_at})
