"""`POST /hooks/NAME`: a webhook. It is answered 202 only once it is stored."""

from starlette.requests import Request
from starlette.responses import Response

from wakeful.engine.doors.web import body_of, engine_of, json_response
from wakeful.engine.refusals import Refusal
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.ingresses import Ingresses


async def receive_hook(request: Request) -> Response:
    engine = engine_of(request)
    name, _, token = request.path_params["address"].partition("/")
    ingress = engine.service(Ingresses).named(name)
    try:
        event = await ingress.accept(engine, Delivery(request.headers, await body_of(request), token))
    except Refusal as refusal:
        await ingress.note_refusal(engine, refusal)
        raise
    return json_response({"id": str(event.id)}, 202)
