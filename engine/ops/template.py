"""Ops on the templates that an agent can start from."""

from typing import Any

from wakeful.engine import starters
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import Listing, Page, View, page_of_views


class TemplateView(View):
    name: str
    title: str
    about: str
    yours: list[str]
    """What to set up or change, to make it your own."""
    declaration: dict[str, Any]
    """`agent/put` takes it as it is."""


@op("template/list")
def list_templates(call: Reading, listing: Listing) -> Page[TemplateView]:
    """Declarations to start an agent from, by name."""
    views = [TemplateView(name=name, **written) for name, written in starters.templates().items()]
    return page_of_views(call.reader, views, TemplateView, listing)
