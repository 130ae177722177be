"""Ops on models."""

from datetime import datetime

from wakeful.engine.declarations.model import Model, Provider
from wakeful.engine.models import Models
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.store.models import SavedModel


class ModelView(View):
    name: str
    provider: Provider
    model: str
    updated_at: datetime


@op("model/put", scope="name")
def put(call: Writing, args: Model) -> ModelView:
    """Set up a model, or replace the one of that name. Tasks that were waiting for it go on."""
    return _view(call.engine.service(Models).put(call.commit, args))


@op("model/list")
def list_models(call: Reading, listing: Listing) -> Page[ModelView]:
    """Every model that is set up."""
    return page_of_views(call.reader, [_view(each) for each in call.reader.rows(SavedModel)], ModelView, listing)


@op("model/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a model. Its secret stays, and tasks that need it wait."""
    call.engine.service(Models).delete(call.commit, args.name)
    return Empty()


def _view(saved: SavedModel) -> ModelView:
    return ModelView.of(saved.document | {"updated_at": saved.updated_at})
