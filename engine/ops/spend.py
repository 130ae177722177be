"""What agents have spent on models."""

from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import Listing, Page, View, page_of_views
from wakeful.store import models


class SpendListing(Listing):
    agent: Name | None = None
    """Only this agent's."""


class SpendView(View):
    agent: str
    day: str
    """In UTC, as `2027-01-31`."""
    calls: int
    tokens_in: int
    tokens_out: int
    cost: float | None
    """In US dollars, of the calls whose price is known. Null if none is."""
    unpriced_calls: int


@op("spend/list", scope="agent")
def list_spend(call: Reading, listing: SpendListing) -> Page[SpendView]:
    """Tokens and cost, for each agent and each day on which it called a model."""
    views = [SpendView.of(each) for each in models.spent_by(call.reader, listing.agent)]
    return page_of_views(call.reader, views, SpendView, listing)
