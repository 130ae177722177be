"""Ops on collections."""

from datetime import datetime
from typing import Any

from pydantic import Field

from wakeful.engine.declarations.values import Prose
from wakeful.engine.json_schemas import JsonSchema
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.records import Collections, Rules
from wakeful.engine.sources.partners.shares import Shares
from wakeful.store import records
from wakeful.store.partners import MountState


class NewCollection(ByName):
    description: Prose = ""
    """What it holds."""
    json_schema: JsonSchema | None = Field(None, alias="schema")
    """A JSON Schema that every record's fields must meet."""


class CollectionView(View):
    name: str
    description: str = ""
    json_schema: dict[str, Any] | None = None
    records: int | None = None
    """Null if it is mounted from a partner."""
    mount: MountState | None = None
    """If it is mounted, whether the partner answers."""
    created_at: datetime


@op("collection/put", scope="name")
def put(call: Working, args: NewCollection) -> Empty:
    """Make a collection, or set its description and schema. The records that it holds must meet the schema."""
    # Checking takes seconds for a large collection, so the writer checks only what has changed meanwhile.
    with call.engine.store.reading() as reader:
        checked = Rules(args.name, args.json_schema).require_of_all(reader, {})
    define = call.engine.service(Collections).define
    call.write(lambda writing: define(writing.commit, args.name, args.description, args.json_schema, checked))
    return Empty()


@op("collection/list", for_agents=True)
def list_collections(call: Reading, listing: Listing) -> Page[CollectionView]:
    """Every collection, with how many records it holds, and every mount."""
    counts, collections = records.counts(call.reader), call.engine.service(Collections)
    views = [
        CollectionView.of(vars(each) | {"records": counts.get(each.name, 0)})
        for each in collections.by_name.copy().values()
    ]
    views += [CollectionView.of(vars(each) | {"mount": each.state}) for each in collections.mounted.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.created_at)[::-1], CollectionView, listing)


@op("collection/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a collection and all its records, and revoke its shares. This wakes nobody."""
    call.engine.service(Collections).delete(call.commit, args.name)
    call.engine.service(Shares).revoke_all_of(call.commit, args.name)
    return Empty()
