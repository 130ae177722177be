"""A poll: a URL to read on a schedule, and how to find the items in it."""

from datetime import timedelta
from typing import Annotated, Literal, Self

import httpx
from pydantic import AfterValidator, Field, model_validator

from wakeful.engine.declarations.hosts import Host
from wakeful.engine.declarations.lookout import Watching
from wakeful.engine.declarations.request import Text, Url, check_headers
from wakeful.engine.declarations.values import Duration, Name
from wakeful.engine.routing import templates

_GOES_WITH = {
    "items": ("json",),
    "id": ("json", "feed"),
    "changes": ("json", "feed"),
    "since": ("json", "feed"),
    "selector": ("page",),
}


def _path(text: str) -> str:
    if templates.is_template(text) or not all(text.split(".")):
        raise ValueError(f'"{text}" is not a path. Join keys with dots, as in "user.login".')
    return text


def _path_or_template(text: str) -> str:
    templates.check(text, ("item",))
    return text if templates.is_template(text) else _path(text)


def _selector(text: str) -> str:
    import soupsieve

    try:
        soupsieve.compile(text)
    except (soupsieve.SelectorSyntaxError, NotImplementedError):
        raise ValueError(f'"{text}" is not a CSS selector of elements. Write one like "main .price".') from None
    return text


Path = Annotated[str, Field(max_length=500), AfterValidator(_path)]


class Poll(Watching):
    noun = "poll"
    defining = {"url", "format", "items", "id", "changes", "selector"}

    url: Url
    """What to GET."""
    format: Literal["json", "feed", "page"] = "json"
    """A JSON list, an RSS or Atom feed, or a web page."""
    headers: Annotated[dict[str, Text], AfterValidator(check_headers)] = {}
    """Fixed headers for each request."""
    secret: Name | None = None
    """The name of a secret to attach."""
    hosts: list[Host] = Field([], max_length=20)
    """Hosts beside the URL's own that a redirect or a next page may lead to."""
    items: Path | None = None
    """Where the list is in the JSON. Default: the whole reply."""
    id: Annotated[str, Field(max_length=500), AfterValidator(_path_or_template)] = "id"
    """What tells one item from another: a path in it, or a template over `item`."""
    changes: list[Path] | None = Field(None, max_length=100)
    """The fields that count as a change. Default: all. `[]`: only new items count."""
    since: str | None = Field(None, min_length=1, max_length=100)
    """The query field that asks for what changed after a time, such as GitHub's `since`."""
    overlap: Duration = timedelta(minutes=5)
    """How far `since` reaches back before the start of the last whole look."""
    selector: Annotated[str, Field(max_length=500), AfterValidator(_selector)] | None = None
    """The part of the page to watch, in CSS. Default: all of it."""

    @model_validator(mode="after")
    def _fits_the_format(self) -> Self:
        for option, formats in _GOES_WITH.items():
            if self.format not in formats and getattr(self, option) != Poll.model_fields[option].default:
                raise ValueError(f"{option} goes with the format {' or '.join(formats)}, not with {self.format}.")
        return self

    @property
    def address(self) -> httpx.URL:
        return httpx.URL(self.url)
