"""Ops on ingresses."""

import secrets
from datetime import datetime
from typing import Annotated
from urllib.parse import quote

from pydantic import AfterValidator, Field

from wakeful.engine.declarations.values import SecretText
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.refusals import did_you_mean
from wakeful.engine.settings import Settings
from wakeful.engine.sources.ingresses import Ingresses, OpenIngress
from wakeful.engine.sources.schemes import SCHEMES


def _scheme(name: str) -> str:
    if name not in SCHEMES:
        raise ValueError(f'"{name}" is not a scheme.{did_you_mean(name, SCHEMES)} Use {", ".join(SCHEMES)}.')
    return name


class NewIngress(ByName):
    scheme: Annotated[str, AfterValidator(_scheme), Field(json_schema_extra={"enum": list(SCHEMES)})]
    """How the sender proves itself."""
    secret: SecretText | None = None
    """What the sender signs with. A `token` ingress makes its own."""


class IngressView(View):
    name: str
    scheme: str
    url: str
    """Where to send. If it holds a token, only `ingress/create` shows that."""
    has_secret: bool
    created_at: datetime


@op("ingress/create", scope="name")
def create(call: Writing, args: NewIngress) -> IngressView:
    """Make an address for webhooks. Its events have the topic `hook.NAME.KIND`."""
    secret, in_url = (args.secret.get_secret_value() if args.secret else None, SCHEMES[args.scheme].secret_in_url)
    if in_url:
        secret = secret or secrets.token_urlsafe(24)
    ingress = call.engine.service(Ingresses).create(call.commit, args.name, args.scheme, secret)
    return _view(call.engine.settings, ingress, quote(secret or "", safe=""))


@op("ingress/list")
def list_ingresses(call: Reading, listing: Listing) -> Page[IngressView]:
    """Every ingress, and never its secret."""
    views = [_view(call.engine.settings, each, "…") for each in call.engine.service(Ingresses).by_name.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.created_at)[::-1], IngressView, listing)


@op("ingress/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete an ingress. Its address answers 404, and its events stay."""
    call.engine.service(Ingresses).delete(call.commit, args.name)
    return Empty()


def _view(settings: Settings, ingress: OpenIngress, token: str) -> IngressView:
    saved = ingress.saved
    return IngressView(
        name=saved.name,
        scheme=saved.scheme,
        url=f"{settings.url}/hooks/{saved.name}" + (f"/{token}" if SCHEMES[saved.scheme].secret_in_url else ""),
        has_secret=ingress.secret is not None,
        created_at=saved.created_at,
    )
