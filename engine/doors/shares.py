"""`POST /shares/NAME/get|list|changes`: all that a share's key opens. It is no token, so it reaches no op."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response

from wakeful.engine import documents
from wakeful.engine.doors.web import admitted, engine_of, json_response
from wakeful.engine.ops.shapes import Listing
from wakeful.engine.refusals import NotFound
from wakeful.engine.sources.partners.messages import WhichChanges, WhichRecord
from wakeful.engine.sources.partners.shares import Shares


async def read_share(request: Request) -> Response:
    engine = engine_of(request)
    shares, key = engine.service(Shares), request.headers.get("authorization", "").partition(" ")[2]
    share = shares.admit(request.path_params["name"], key.strip())
    async with admitted(request, f"share:{share.name}") as body:
        asked = documents.parse(body.strip() or b"{}")
        match request.path_params["verb"]:
            case "get":
                reply = await asyncio.to_thread(shares.record, share, WhichRecord.parse(asked).id)
            case "list":
                reply = await asyncio.to_thread(shares.page, share, Listing.parse(asked).asked)
            case "changes":
                after = WhichChanges.parse(asked).after
                reply = shares.no_changes(share, after) or await asyncio.to_thread(shares.changes, share, after or "0")
            case _:
                raise NotFound("A share answers get, list and changes.")
    return json_response(engine.masks.hide(reply))
