"""A model that the owner has set up: who serves it, where, and at what price."""

from typing import Annotated, Literal

import httpx
from pydantic import AfterValidator, Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import check_url
from wakeful.engine.declarations.values import Duration, Name, lasting

Provider = Literal["openai", "anthropic", "openai-compatible", "ollama"]

CHARACTERS_A_TOKEN = 3
"""Prose has about four, and JSON fewer."""
ADDRESSES: dict[Provider, str] = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "ollama": "http://127.0.0.1:11434/v1",
}


def _base_url(text: str) -> str:
    url = httpx.URL(check_url(text))
    if url.query or url.fragment:
        raise ValueError("Leave out the query. A key that goes there is a secret whose place is `query`.")
    return str(url).rstrip("/")


class Price(Declared):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, le=1_000_000)
    """For those that are sent."""
    output: float = Field(ge=0, le=1_000_000)
    """For those that it writes."""

    def of(self, tokens_in: int, tokens_out: int) -> float:
        return (tokens_in * self.input + tokens_out * self.output) / 1_000_000


class Model(Declared):
    name: Name
    """What agents call it. One that names no model uses `default`."""
    provider: Provider
    """All but Anthropic are spoken to in Chat Completions."""
    model: str = Field(min_length=1, max_length=200)
    """The provider's name for it."""
    base_url: Annotated[str, Field(max_length=2000), AfterValidator(_base_url)] | None = None
    """Default: the provider's own. An `openai-compatible` server needs one, which usually ends in `/v1`."""
    secret: Name | None = None
    """The stored secret that is its API key. The secret's hosts must cover the address."""
    price: Price | None = None
    """Default: the provider's list price, if that is known."""
    timeout: Duration = lasting("5m")
    """How long to wait for one reply."""
    max_tokens: int | None = Field(None, ge=1, le=1_000_000)
    """The longest reply. Default: the provider's, or 8,192 for Anthropic, which has none."""
    context_tokens: int = Field(100_000, ge=2000, le=10_000_000)
    """About how much it is given to read in one call. A longer conversation is cut to fit."""
    temperature: float | None = Field(None, ge=0, le=2)
    """Default: the provider's."""

    @property
    def room(self) -> int:
        """How many characters it is given to read."""
        return self.context_tokens * CHARACTERS_A_TOKEN

    @property
    def address(self) -> httpx.URL:
        return httpx.URL(self.base_url or ADDRESSES[self.provider])
