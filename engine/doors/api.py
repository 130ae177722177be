"""`POST /api/NOUN/VERB`: any op, as JSON."""

from starlette.requests import Request
from starlette.responses import Response

from wakeful.engine import documents
from wakeful.engine.doors.web import admitted, bearer_of, engine_of, json_response
from wakeful.engine.ops import registry


async def call_op(request: Request) -> Response:
    caller = bearer_of(request)
    op = registry.named(request.path_params["op"])
    async with admitted(request, caller.actor) as body:
        document = documents.parse(body.strip() or b"{}")
        return json_response(await op.call_async(engine_of(request), caller, document))
