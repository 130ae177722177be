"""Ops on secrets. None gives a value back."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from wakeful.engine.declarations.hosts import Host
from wakeful.engine.declarations.request import check_headers
from wakeful.engine.declarations.values import SecretText
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views

DEFAULT_HEADER = "Authorization: Bearer {}"


def _header(text: str) -> str:
    name, colon, value = text.partition(":")
    if not colon:
        value = "{}"
    if value.count("{}") != 1:
        raise ValueError(f'Write {{}} where the value goes, as in "{DEFAULT_HEADER}" or "X-Api-Key: {{}}".')
    check_headers({name.strip(): value})
    return f"{name.strip()}: {value.strip()}"


class NewSecret(ByName):
    value: SecretText
    hosts: list[Host] = Field(min_length=1, max_length=100)
    """The only hosts that it is ever sent to, written as in a host rule."""
    header: Annotated[str, Field(max_length=500), AfterValidator(_header)] | None = None
    """The header that it goes in, with `{}` for the value. Default: `Authorization: Bearer {}`."""
    query: str | None = Field(None, min_length=1, max_length=100)
    """Or the name of a field in the URL's query."""
    path: str | None = Field(None, max_length=200, pattern=r"^/[A-Za-z0-9/._~-]*\{\}[A-Za-z0-9/._~-]*$")
    """Or the start of the URL's path, such as `/bot{}`."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(place is not None for place in (self.header, self.query, self.path)) > 1:
            raise ValueError("A secret has one place. Give only one of header, query and path.")
        return self


class SecretView(View):
    name: str
    hosts: list[str]
    header: str | None
    query: str | None
    path: str | None
    updated_at: datetime


@op("secret/put", scope="name")
def put(call: Writing, args: NewSecret) -> SecretView:
    """Store a secret, or replace the one of that name. It is encrypted, and never shown again."""
    header = None if args.query or args.path else args.header or DEFAULT_HEADER
    value = args.value.get_secret_value()
    return SecretView.of(
        call.engine.secrets.put(
            call.commit, args.name, value, hosts=args.hosts, header=header, query=args.query, path=args.path
        )
    )


@op("secret/list")
def list_secrets(call: Reading, listing: Listing) -> Page[SecretView]:
    """Every secret's name, hosts and place."""
    views = [SecretView.of(each.saved) for each in call.engine.secrets.by_name.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.updated_at)[::-1], SecretView, listing)


@op("secret/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a secret. A request that names it fails."""
    call.engine.secrets.delete(call.commit, args.name)
    return Empty()
