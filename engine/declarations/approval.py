"""A standing approval's rule: which of an agent's HTTP requests a person approves beforehand."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.hosts import Host, Method
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.declarations.values import Name, Time
from wakeful.engine.routing import filters

Path = tuple[str, ...]

ANY = "*"

_PARTS = ("json", "form", "text", "query", "headers")


def _one_host(host: str) -> str:
    if host.startswith(ANY):
        raise ValueError("A standing approval is for one host. Name it, with no wildcard.")
    return host


def _path(path: str) -> str:
    if not path.startswith("/") or "?" in path or any(ANY in each and each != ANY for each in path.split("/")):
        raise ValueError('Write a path with no query, in which * is one whole segment: "/issues/*/comments".')
    return path


def _field(path: str) -> str:
    part, *keys = path.split(".")
    if part not in _PARTS or "" in keys:
        raise ValueError(f'"{path}" is not a field. Start with {", ".join(_PARTS)}, as in "json.amount".')
    if part == "headers" and path != path.lower():
        raise ValueError(f'Write the name of a header in lower case: "{path.lower()}".')
    return path


def _limits(where: dict[str, Any]) -> dict[str, Any]:
    for path, wanted in filters.check_where(where).items():
        if ANY in _field(path).split("."):
            raise ValueError(f"{path}: a limit is on one field, so its path holds no *.")
        if "$became" in filters.tests_in(wanted):
            raise ValueError(f"{path}: a request has no earlier value, so $became does not apply. Use $eq.")
    return where


class Rule(Declared):
    agent: Name
    """Whose requests it covers."""
    method: Method
    """The request's method must be just this."""
    scheme: Literal["https", "http"] = "https"
    """The request's scheme must be just this."""
    host: Annotated[Host, AfterValidator(_one_host)]
    """With its port, if that is not the default."""
    path: Annotated[str, Field(max_length=500), AfterValidator(_path)]
    """`*` stands for one segment."""
    secret: Name | None = None
    """The secret that the request names. Default: it names none."""
    where: Annotated[dict[str, Any], Field(max_length=200), AfterValidator(_limits)] = {}
    """Limits, as in a trigger, on fields such as `json.amount`, `form.to`, `query.page` or `headers.accept`."""
    fields: list[Annotated[str, Field(max_length=500), AfterValidator(_field)]] = Field([], max_length=200)
    """Other fields that it may have, with any value. A request with a field that is not named needs a sign-off."""
    per_day: int = Field(ge=1, le=100_000)
    """The most requests in a day, which starts at midnight UTC."""
    until: Time
    """At most a year ahead."""

    def covers(self, request: HttpRequest) -> bool:
        url = request.address
        goes = request.method, url.scheme, url.netloc.decode(), request.secret
        wanted, segments = self.path.split("/"), segments_of(request)
        return (
            goes == (self.method, self.scheme, self.host, self.secret)
            and len(wanted) == len(segments)
            and all(map(_fits, wanted, segments))
            and (content := content_of(request)) is not None
            and all(path in self._known for path in fields_in(content))
            and filters.mismatch(self.where, content, None, self.agent) is None
        )

    @cached_property
    def _known(self) -> set[Path]:
        return {tuple(each.split(".")) for each in (*self.where, *self.fields)}


def segments_of(request: HttpRequest) -> list[str]:
    """Of its path, as it is sent."""
    return request.address.raw_path.decode().partition("?")[0].split("/")


def content_of(request: HttpRequest) -> dict[str, Any] | None:
    """All that it carries, by part. None if a name is repeated, since receivers differ on which value counts."""
    params = request.address.params
    query, headers = dict(params), {name.lower(): value for name, value in request.headers.items()}
    if len(query) < len(params.multi_items()) or len(headers) < len(request.headers):
        return None
    parts = request.json_body, request.form, request.text, query or None, headers or None
    return {name: part for name, part in zip(_PARTS, parts, strict=True) if part is not None}


def fields_in(value: Any, path: Path = ()) -> Iterator[Path]:
    """A list of plain values is one field. The items of any other list are reached by `*`."""
    if isinstance(value, dict) and (value or not path):
        for key, each in value.items():
            yield from fields_in(each, (*path, key))
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        for each in value:
            yield from fields_in(each, (*path, ANY))
    else:
        yield path


def _fits(wanted: str, segment: str) -> bool:
    if wanted != ANY:
        return segment == wanted
    # A server may decode the segment, and then take it for several, or for a step up.
    decoded = unquote(segment)
    return bool(decoded.strip(".")) and set(decoded).isdisjoint("/\\;%?#")
