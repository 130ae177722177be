"""What the HTTP doors share: the engine, a bounded body, and refusals as responses."""

import asyncio
from collections.abc import Callable
from typing import Any

from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response

from wakeful.engine import documents
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Malformed, Refusal, TooLarge, Unauthenticated, Unavailable, WrongMethod
from wakeful.engine.runtime import Engine
from wakeful.store.errors import StoreUnavailable

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}, 503: {"Retry-After": "5"}}


def engine_of(connection: HTTPConnection) -> Engine:
    engine: Engine = connection.scope["state"]["engine"]
    return engine


def json_response(document: Any, status: int = 200) -> Response:
    return Response(documents.dump(document), status, _HEADERS.get(status), "application/json")


def bearer_of(connection: HTTPConnection) -> Caller:
    engine = engine_of(connection)
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated(
            "Send a token as `Authorization: Bearer TOKEN`. The owner's is in the home, in owner.token."
        )
    return engine.credentials.require(token.strip(), "key", engine.clock())


async def body_of(request: Request) -> bytes:
    limit = engine_of(request).settings.max_body
    chunks, size = [], 0
    try:
        if int(request.headers.get("content-length", 0)) <= limit:
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit:
                    break
            else:
                return b"".join(chunks)
    except asyncio.CancelledError:  # Uvicorn gives a slow sender only so long once it is told to stop.
        raise Unavailable("The server is stopping. Send it again in a moment.") from None
    except ClientDisconnect:
        raise Malformed("The sender hung up before the whole body had come.") from None
    raise TooLarge(f"The body is over the limit of {limit / 10**6:g} MB ({limit:d} bytes), which --max-body sets.")


async def only_post(request: Request) -> Response:
    raise WrongMethod("This address takes a POST.")


def refusal_response(refusal: Refusal) -> Response:
    error: dict[str, Any] = {"code": refusal.code, "message": refusal.message}
    if refusal.problems:
        error["problems"] = [problem._asdict() for problem in refusal.problems]
    return json_response({"error": error}, refusal.status)


async def _refused(request: Request, refusal: Refusal) -> Response:
    return refusal_response(refusal)


async def _store_failed(request: Request, error: StoreUnavailable) -> Response:
    return refusal_response(Unavailable(str(error)))


EXCEPTION_HANDLERS: dict[Any, Callable[[Request, Any], Any]] = {Refusal: _refused, StoreUnavailable: _store_failed}
