"""Ops on ingresses."""

import secrets
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import AfterValidator, Field, SecretStr

from wakeful.engine import documents
from wakeful.engine.declarations.values import Duration, SecretText
from wakeful.engine.insight.catalog import Catalog
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Id, Listing, Page, View, page_of_views
from wakeful.engine.refusals import Conflict, Invalid, Problem, did_you_mean
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.ingresses import Ingresses, OpenIngress
from wakeful.engine.sources.schemes import SCHEMES
from wakeful.engine.sources.schemes.base import Scheme
from wakeful.store import ingresses

State = Literal["waiting", "new", "healthy", "failing"]


def _scheme(name: str) -> str:
    if name not in SCHEMES:
        raise ValueError(f'"{name}" is not a scheme.{did_you_mean(name, SCHEMES)} Use {", ".join(SCHEMES)}.')
    return name


class NewIngress(ByName):
    scheme: Annotated[str, AfterValidator(_scheme), Field(json_schema_extra={"enum": list(SCHEMES)})]
    """How the sender proves itself."""
    secret: SecretText | None = None
    """What the sender signs with. With none, a `token` ingress makes its own, and any other waits for one."""


class Rotation(ByName):
    secret: SecretText | None = None
    """The new secret. A `token` ingress makes its own."""
    overlap: Duration | None = timedelta(days=1)
    """How long earlier secrets go on passing. With null, they stop at once."""


class Recent(ByName):
    limit: int = Field(20, ge=1, le=1000)


class Trial(ByName):
    body: str | None = None
    """What to post. Left out, it is a sample of the sender's."""
    kind: str | None = Field(None, max_length=255)
    """With a body, what GitHub or Shopify would say in a header: `issues`, `orders/create`."""
    content_type: str | None = Field(None, max_length=255)
    """Left out, it is the sender's type of JSON."""


class IngressView(View):
    name: str
    scheme: str
    url: str
    """Where to send. If it holds a token, only the op that made the token shows that."""
    has_secret: bool
    state: State
    why: str
    last_accepted_at: datetime | None
    last_refused_at: datetime | None
    last_refusal: str | None
    overlap_until: datetime | None
    """When the last earlier secret stops passing."""
    created_at: datetime


class DeliveryView(View):
    id: Id
    """Of its event, or of its line in the activity log."""
    time: datetime
    outcome: Literal["accepted", "refused", "test"]
    topic: str | None
    why: str | None
    """Why it was refused."""


class Deliveries(View):
    items: list[DeliveryView]


@op("ingress/create", scope="name")
def create(call: Writing, args: NewIngress) -> IngressView:
    """Make an address for webhooks. Its events have the topic `hook.NAME.KIND`."""
    secret = _given_or_made(args.secret, SCHEMES[args.scheme])
    return _view(call, call.engine.service(Ingresses).create(call.commit, args.name, args.scheme, secret), secret)


@op("ingress/rotate", scope="name")
def rotate(call: Writing, args: Rotation) -> IngressView:
    """Give an ingress its first secret, or a new one. The one before goes on passing for the overlap."""
    service = call.engine.service(Ingresses)
    if not (secret := _given_or_made(args.secret, service.named(args.name).scheme)):
        raise Invalid.of(Problem("secret", "This is required."))
    return _view(call, service.rotate(call.commit, args.name, secret, args.overlap), secret)


@op("ingress/list")
def list_ingresses(call: Reading, listing: Listing) -> Page[IngressView]:
    """Every ingress and how it is faring, and never its secret."""
    views = [_view(call, each) for each in call.engine.service(Ingresses).by_name.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.created_at)[::-1], IngressView, listing)


@op("ingress/deliveries", scope="name")
def deliveries(call: Reading, args: Recent) -> Deliveries:
    """An ingress's latest deliveries, and its refusals with their reasons, newest first."""
    call.engine.service(Ingresses).named(args.name)
    known, prefix = call.engine.service(Catalog).entries(call.reader), f"hook.{args.name}."
    topics = {topic: each.volume.last for topic, each in known.items() if each.volume and topic.startswith(prefix)}
    return Deliveries(items=[_delivery(line) for line in ingresses.recent(call.reader, args.name, topics, args.limit)])


@op("ingress/test", scope="name", audited=False)
def send_test(call: Working, args: Trial) -> Deliveries:
    """Sign a body as the sender would, and deliver it. It wakes agents, and its event's actor starts with `test:`."""
    ingress, now = call.engine.service(Ingresses).named(args.name), call.engine.clock()
    if ingress.secret is None:
        raise Conflict(f'The ingress "{args.name}" has no secret yet, so it refuses everything. Give it one first.')
    contents = ingress.open(ingress.scheme.sign(_unsigned(ingress.scheme, args), ingress.secret, now), now)
    # With its key, a pasted delivery would make the real one look like a repeat.
    arrivals = [ingress.arrival(each)._replace(key=None) for each in contents.messages]
    events = call.write(lambda writing: ingress.store(arrivals, writing.commit, f"test:{call.caller.actor}"))
    return Deliveries(
        items=[
            DeliveryView(id=str(each.id), time=each.time, outcome="test", topic=each.topic, why=None) for each in events
        ]
    )


@op("ingress/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete an ingress. Its address answers 404, and its events stay."""
    call.engine.service(Ingresses).delete(call.commit, args.name)
    return Empty()


def _given_or_made(given: SecretStr | None, scheme: Scheme) -> str | None:
    if given:
        return given.get_secret_value()
    return secrets.token_urlsafe(24) if scheme.secret_in_url else None


def _unsigned(scheme: Scheme, args: Trial) -> Delivery:
    sample = scheme.sample
    headers = {"content-type": args.content_type or sample.content_type}
    if scheme.kind_header:
        if args.body is not None and not args.kind:
            raise Invalid.of(
                Problem("kind", f'This sender names the kind in a header. Give it, as in "{sample.kind}".')
            )
        headers[scheme.kind_header] = args.kind or sample.kind
    elif args.kind:
        raise Invalid.of(Problem("kind", "This sender names no kind in a header. Leave it out."))
    return Delivery(headers, documents.dump(sample.data) if args.body is None else args.body.encode())


def _delivery(line: Any) -> DeliveryView:
    if line.refused:
        return DeliveryView(id=line.id, time=line.time, outcome="refused", topic=None, why=line.detail)
    outcome: Literal["accepted", "test"] = "accepted" if line.actor == line.source else "test"
    return DeliveryView(id=line.id, time=line.time, outcome=outcome, topic=line.topic, why=None)


def _state(ingress: OpenIngress) -> tuple[State, str]:
    if ingress.secret is None:
        return "waiting", "It has no secret yet, and refuses every delivery."
    if ingress.saved.refused_in_a_row:
        return "failing", "The latest delivery was refused."
    if ingress.saved.accepted_at:
        return "healthy", "The latest delivery was accepted."
    return "new", "The sender has delivered nothing yet."


def _view(call: Reading | Writing, ingress: OpenIngress, shown_secret: str | None = None) -> IngressView:
    saved, (state, why) = ingress.saved, _state(ingress)
    token = quote(shown_secret, safe="") if shown_secret else "…"
    return IngressView(
        name=saved.name,
        scheme=saved.scheme,
        url=f"{call.engine.settings.url}/hooks/{saved.name}" + (f"/{token}" if ingress.scheme.secret_in_url else ""),
        has_secret=ingress.secret is not None,
        state=state,
        why=why,
        last_accepted_at=saved.accepted_at,
        last_refused_at=saved.refused_at,
        last_refusal=saved.refusal,
        overlap_until=max(ingress.still_passing(call.engine.clock()).values(), default=None),
        created_at=saved.created_at,
    )
