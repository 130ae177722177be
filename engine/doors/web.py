"""What the HTTP doors share: the engine, a bounded body, and refusals as responses."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from wakeful.engine import documents
from wakeful.engine.allowances import Upload
from wakeful.engine.intake import Intake
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Malformed, Refusal, TooLarge, TooMany, Unauthenticated, Unavailable, WrongMethod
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


async def body_of(request: Request, sender: str) -> bytes:
    """The body. If memory runs short while it arrives, it is weighed with the others of that sender."""
    engine = engine_of(request)
    _require_size(engine, int(request.headers.get("content-length", 0)))
    chunk, more = await _next_chunk(request)
    if not more:
        _require_size(engine, len(chunk))
        return chunk
    uploads, upload = engine.service(Intake).uploads, Upload(sender)
    try:
        while True:
            _require_size(engine, len(upload.received) + len(chunk))
            uploads.add(upload, chunk)
            if not more:
                return bytes(upload.received)
            chunk, more = await _next_chunk(request)
    finally:
        uploads.forget(upload)


async def _next_chunk(request: Request) -> tuple[bytes, bool]:
    """A piece of the body, and whether more is to come."""
    try:
        message = await request.receive()
    except asyncio.CancelledError:  # Uvicorn gives a slow sender only so long once it is told to stop.
        raise Unavailable("The server is stopping. Send it again in a moment.") from None
    if message["type"] == "http.disconnect":
        raise Malformed("The sender hung up before the whole body had come.")
    return message.get("body", b""), message.get("more_body", False)


def _require_size(engine: Engine, size: int) -> None:
    if size > (limit := engine.settings.max_body):
        raise TooLarge(f"The body is over the limit of {limit / 10**6:g} MB ({limit:d} bytes), which --max-body sets.")


def admitted(request: Request, sender: str) -> AbstractAsyncContextManager[bytes]:
    return engine_of(request).service(Intake).calling(sender, partial(body_of, request, sender))


async def only_post(request: Request) -> Response:
    raise WrongMethod("This address takes a POST.")


def refusal_response(refusal: Refusal) -> Response:
    error: dict[str, Any] = {"code": refusal.code, "message": refusal.message}
    if refusal.problems:
        error["problems"] = [problem._asdict() for problem in refusal.problems]
    response = json_response({"error": error}, refusal.status)
    if isinstance(refusal, TooMany):
        response.headers["Retry-After"] = str(refusal.retry_after)
    return response


async def _refused(request: Request, refusal: Refusal) -> Response:
    return refusal_response(refusal)


async def _store_failed(request: Request, error: StoreUnavailable) -> Response:
    return refusal_response(Unavailable(str(error)))


EXCEPTION_HANDLERS: dict[Any, Callable[[Request, Any], Any]] = {Refusal: _refused, StoreUnavailable: _store_failed}
