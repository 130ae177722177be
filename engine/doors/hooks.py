"""`POST /hooks/NAME`: a webhook. It is answered 202 only once it is stored."""

from contextlib import suppress
from functools import partial

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from wakeful.engine import faults
from wakeful.engine.doors.web import body_of, engine_of, json_response, only_post
from wakeful.engine.intake import Intake
from wakeful.engine.refusals import Refusal
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.ingresses import Ingresses, OpenIngress
from wakeful.store.errors import StoreUnavailable
from wakeful.store.ingresses import source_of


async def receive_hook(request: Request) -> Response:
    engine = engine_of(request)
    ingress, source = _ingress_of(request)
    try:
        delivery = await _delivery_of(request, source)
        messages, reply = ingress.open(delivery, now := engine.clock())
        events = []
        if arrivals := [ingress.arrival(each) for each in messages]:
            faults.reach("delivery.verified_but_not_stored")
            store = partial(ingress.store, arrivals)
            events = await engine.service(Intake).deliver(source, len(delivery.body), arrivals, store, now)
            faults.reach("delivery.stored_but_not_answered")
    except Refusal as refusal:
        await ingress.note_refusal(engine, refusal)
        raise
    if reply is not None:
        return PlainTextResponse(reply)
    return json_response({"id": str(events[0].id) if events else None}, 202)


async def count_lost_hook(request: Request, error: StoreUnavailable) -> None:
    """For a node that is out of touch. It may not know the latest secret, so it gives the sender no verdict."""
    engine = engine_of(request)
    with suppress(Refusal):
        ingress, source = _ingress_of(request)
        messages, _ = ingress.open(await _delivery_of(request, source), engine.clock())
        engine.service(Intake).count_as_lost(source, [ingress.arrival(each) for each in messages], error)


async def consent_to_hooks(request: Request) -> Response:
    """CloudEvents' handshake. It only says that deliveries are expected: each must still bring the token."""
    if engine_of(request).service(Ingresses).named(request.path_params["name"]).saved.scheme != "cloudevents":
        return await only_post(request)
    return Response(headers={"Allow": "POST", "WebHook-Allowed-Origin": "*", "WebHook-Allowed-Rate": "*"})


def _ingress_of(request: Request) -> tuple[OpenIngress, str]:
    name = request.path_params["address"].partition("/")[0]
    return engine_of(request).service(Ingresses).named(name), source_of(name)


async def _delivery_of(request: Request, source: str) -> Delivery:
    token = request.path_params["address"].partition("/")[2]
    return Delivery(request.headers, await body_of(request, source), token, request.scope["query_string"])
