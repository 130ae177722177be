"""Ops on records."""

from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import TYPE_CHECKING, Annotated, Any
from uuid import uuid4

from pydantic import BeforeValidator, ConfigDict, Field

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Elsewhere, Reading, Writing, op
from wakeful.engine.ops.shapes import Listing, Page, View
from wakeful.engine.records import Collections, Editor, record_id, whole
from wakeful.engine.refusals import Conflict, Invalid, NotFound, Problem
from wakeful.engine.sources.partners.mounts import Mounts
from wakeful.engine.sources.partners.partner import Partner
from wakeful.store import records
from wakeful.store.reader import Reader
from wakeful.store.records import Record

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

RecordId = Annotated[str, BeforeValidator(record_id)]


class InCollection(Declared):
    collection: Name


class RecordName(InCollection):
    id: RecordId


class AtVersion(RecordName):
    if_version: int | None = None
    """Refuse with 409 unless the record's `_version` is still this."""


class NewRecord(InCollection):
    id: RecordId | None = None
    """Default: the `id` in the data, or else a new one."""
    data: dict[str, Any]
    """The record's fields."""
    if_absent: bool = False
    """Refuse with 409 if there is such a record already."""
    if_version: int | None = None
    """Refuse with 409 unless the record's `_version` is still this."""


class Patch(AtVersion):
    data: dict[str, Any] = {}
    """Fields to set. The others stay."""
    unset: list[str] = []
    """Fields to remove."""
    upsert: bool = False
    """Make the record if there is none."""


class RecordListing(Listing, InCollection):
    pass


class RecordView(View):
    """A record's own fields, beside these four."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    id: str
    own_version: int = Field(alias="_version")
    own_updated_at: str = Field(alias="_updated_at")
    own_updated_by: str = Field(alias="_updated_by")


def _if_mounted(read: Callable[[Partner, Any], Coroutine[Any, Any, View]]) -> Elsewhere:
    def start(engine: "Engine", args: InCollection) -> Future[View] | None:
        mounts = engine.service(Mounts)
        partner = mounts.partners.get(args.collection)
        return mounts.start(read(partner, args)) if partner else None

    return start


async def _get_from(partner: Partner, args: RecordName) -> RecordView:
    return RecordView.of(await partner.record(args.id))


async def _list_from(partner: Partner, listing: RecordListing) -> Page[RecordView]:
    found, after = await partner.page(listing.asked)
    return Page[RecordView](items=[RecordView.of(each) for each in found], next=after)


@op("record/put", scope="collection", for_agents=True, audited=False)
def put(call: Writing, args: NewRecord) -> RecordView:
    """Make a record, or replace the one with that id. The first put makes the collection."""
    name = _id_of(args.id, args.data)
    editor = editor_for(call, args.collection)
    old = editor.find(name)
    if old and args.if_absent:
        raise Conflict(f'There is already a record "{name}" in {args.collection}.')
    if args.if_version is not None:
        _at_version(call.commit, AtVersion(collection=args.collection, id=name, if_version=args.if_version))
    return _view(editor.put(name, args.data, old))


@op("record/patch", scope="collection", for_agents=True, audited=False)
def patch(call: Writing, args: Patch) -> RecordView:
    """Change some of a record's fields."""
    editor = editor_for(call, args.collection)
    old = editor.find(args.id) if args.upsert and args.if_version is None else _at_version(call.commit, args)
    fields = (old.data if old else {}) | args.data
    data = {field: value for field, value in fields.items() if field not in args.unset}
    return _view(editor.put(_id_of(args.id, args.data), data, old))


@op("record/get", scope="collection", for_agents=True, by_key=True, elsewhere=_if_mounted(_get_from))
def get(call: Reading, args: RecordName) -> RecordView:
    """One record."""
    call.engine.service(Collections).require_own(args.collection)
    return _view(_found(call.reader, args))


@op("record/delete", scope="collection", for_agents=True, audited=False)
def delete(call: Writing, args: AtVersion) -> RecordView:
    """Delete a record, and give it as it was."""
    old = _at_version(call.commit, args)
    editor_for(call, args.collection).delete([old])
    return _view(old)


@op("record/list", scope="collection", for_agents=True, elsewhere=_if_mounted(_list_from))
def list_records(call: Reading, listing: RecordListing) -> Page[RecordView]:
    """A collection's records. `q` takes any field: `stage = 'won' and address.city like 'San%'`."""
    call.engine.service(Collections).require_own(listing.collection)
    found, after = records.page(call.reader, listing.collection, listing.asked)
    return Page[RecordView](items=[_view(record) for record in found], next=after)


def editor_for(call: Writing, collection: str, *, wakes: bool = True) -> Editor:
    call.engine.service(Collections).refuse_mounted(collection)
    return Editor(call.commit, collection, call.caller.actor, call.task, wakes)


def _id_of(given: str | None, data: dict[str, Any]) -> str:
    try:
        inside = record_id(data["id"]) if data.get("id") is not None else None
    except ValueError as error:
        raise Invalid.of(Problem("data.id", str(error))) from None
    if given and inside and given != inside:
        why = f'It is "{inside}", but the record\'s id is "{given}". Make them agree, or rename the field.'
        raise Invalid.of(Problem("data.id", why))
    return given or inside or uuid4().hex


def existing(commit: Commit, args: RecordName) -> None:
    """Refuse a record that is not there. A partner cannot be asked from the writer, so its records pass."""
    if args.collection not in commit.engine.service(Collections).mounted:
        _found(commit, args)


def _found(reader: Reader, args: RecordName) -> Record:
    if record := records.find(reader, args.collection, args.id):
        return record
    raise NotFound(f'There is no record "{args.id}" in {args.collection}.')


def _at_version(commit: Commit, args: AtVersion) -> Record:
    commit.engine.service(Collections).refuse_mounted(args.collection)
    record = _found(commit, args)
    if args.if_version not in (None, record.version):
        raise Conflict(
            f'The record "{args.id}" is at version {record.version}, not {args.if_version}: {record.updated_by}'
            " changed it. Read it again."
        )
    return record


def _view(record: Record) -> RecordView:
    return RecordView.of(whole(record))
