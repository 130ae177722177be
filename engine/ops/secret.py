"""Ops on secrets. None gives a value back."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.hosts import Host
from wakeful.engine.declarations.oauth import OAuth
from wakeful.engine.declarations.request import check_headers
from wakeful.engine.declarations.values import Name, SecretText
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.outside.consents import Consents
from wakeful.engine.outside.grants import Grants
from wakeful.engine.outside.hosts import host_of
from wakeful.engine.outside.secrets import OpenSecret, State
from wakeful.engine.permissions import ALLOW_HOST, PRIVATE_HOST
from wakeful.engine.refusals import Conflict
from wakeful.store import effects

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
    oauth: OAuth | None = None
    """Makes it an OAuth2 secret. What is attached is then an access token, which is renewed by itself."""
    value: SecretText | None = Field(None, validate_default=True)
    """With `oauth`, the client secret. Only a browser flow's public client has none."""
    hosts: list[Host] = Field(min_length=1, max_length=100)
    """The only hosts that it is ever sent to, written as in a host rule."""
    header: Annotated[str, Field(max_length=500), AfterValidator(_header)] | None = None
    """The header that it goes in, with `{}` for the value. Default: `Authorization: Bearer {}`."""
    query: str | None = Field(None, min_length=1, max_length=100)
    """Or the name of a field in the URL's query."""
    path: str | None = Field(None, max_length=200, pattern=r"^/[A-Za-z0-9/._~-]*\{\}[A-Za-z0-9/._~-]*$")
    """Or the start of the URL's path, such as `/bot{}`."""

    @field_validator("value")
    @classmethod
    def _is_given(cls, value: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        oauth = info.data.get("oauth")
        if value is None and "oauth" in info.data and not (oauth and oauth.authorize_url):
            raise ValueError("This is required, even if only the hosts or the place are changing.")
        return value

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
    oauth: dict[str, Any] | None
    state: State
    why: str | None
    """Why it is dead."""
    expires_at: datetime | None
    """When its present OAuth2 token runs out."""
    created_at: datetime
    updated_at: datetime
    updated_by: str | None
    rotated_at: datetime | None
    """When its value last changed."""
    rotated_by: str | None


class Connecting(View):
    url: str | None
    """The provider's page, to open within ten minutes in a browser where you are signed in. Null if none is needed."""


class WhoseUses(Declared):
    name: Name | None = None
    """Default: every secret."""


class UseView(View):
    secret: str
    agent: str
    requests: int
    first_used_at: datetime
    last_used_at: datetime


class Uses(View):
    items: list[UseView]


@op("secret/put", scope="name")
def put(call: Writing, args: NewSecret) -> SecretView:
    """Store a secret, or rotate the one of that name. It is encrypted, and never shown again."""
    if args.oauth:
        call.caller.require(f"{ALLOW_HOST}:{(host := host_of(args.oauth.token_address))}")
        if args.oauth.private:
            call.caller.require(f"{PRIVATE_HOST}:{host}")
    call.engine.secrets.put(
        call.commit,
        args.name,
        args.value.get_secret_value() if args.value else "",
        by=call.caller.actor,
        hosts=args.hosts,
        header=None if args.query or args.path else args.header or DEFAULT_HEADER,
        query=args.query,
        path=args.path,
        oauth=args.oauth and args.oauth.document(),
    )
    return _view(call.engine.secrets.named(args.name))


@op("secret/connect", scope="name")
def connect(call: Working, args: ByName) -> Connecting:
    """Begin an OAuth2 secret's browser flow, or try its client credentials now. It needs `secret/put` too."""
    call.caller.require(f"secret/put:{args.name}")
    secret, url = call.engine.secrets.named(args.name), None
    if not secret.oauth:
        raise Conflict(f'The secret "{args.name}" has no `oauth`, so there is nothing to connect.')
    if secret.oauth.authorize_url:
        url = call.engine.service(Consents).begin(secret, call.caller)
    elif failure := call.engine.service(Grants).renew_now(secret):
        raise Conflict(f'The secret "{args.name}" could not get a token. {failure.why}')
    return call.write(lambda _: Connecting(url=url))


@op("secret/list")
def list_secrets(call: Reading, listing: Listing) -> Page[SecretView]:
    """Every secret's name, hosts, place and state."""
    views = map(_view, call.engine.secrets.by_name.copy().values())
    return page_of_views(call.reader, sorted(views, key=lambda each: each.updated_at)[::-1], SecretView, listing)


@op("secret/uses", scope="name")
def uses(call: Reading, args: WhoseUses) -> Uses:
    """Which agents have sent a secret, how often and when, latest first. `effect/list` has each request."""
    found = effects.uses_of_secrets(call.reader, args.name)
    if args.name and not found:
        call.engine.secrets.named(args.name)
    return Uses(items=[UseView.of(each) for each in found])


@op("secret/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a secret. A request that names it fails, and its values are no longer masked."""
    call.engine.secrets.delete(call.commit, args.name)
    return Empty()


def _view(secret: OpenSecret) -> SecretView:
    grant, saved = secret.contents.grant, secret.saved
    return SecretView.of(
        vars(saved) | {"state": secret.state, "why": saved.why_dead, "expires_at": grant and grant.expires_at}
    )
