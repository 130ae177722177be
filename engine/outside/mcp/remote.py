"""Reaching a server that is a URL. The secret is attached below the SDK, which so cannot log or forward it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
import httpx2
from mcp.client.streamable_http import streamable_http_client

from wakeful.engine.outside.http import LARGEST_REPLY, NeverLeft, Unanswered
from wakeful.engine.outside.mcp.saved import OpenServer
from wakeful.engine.outside.mcp.tools import Unkept
from wakeful.engine.refusals import Refusal

TOO_LARGE = f"Its result is over {LARGEST_REPLY // 10**6} MB, and was not kept."

# Connecting gives up first, since a failure there is known not to have sent anything.
_TIMEOUT = httpx2.Timeout(None, connect=10)
# Shorter than servers keep theirs: a call into a connection that is closing would be in doubt.
_LIMITS = httpx2.Limits(keepalive_expiry=1)


class Setback(httpx2.TransportError):
    """What became of one request. The SDK hands it back as the cause of its own error."""

    def __init__(self, ending: NeverLeft | Unanswered | Unkept) -> None:
        super().__init__(ending.why)
        self.ending = ending


@asynccontextmanager
async def transport(server: OpenServer) -> AsyncIterator[Any]:
    plain = {"Accept-Encoding": "identity"}  # So that the limit on size counts what is kept in memory.
    async with (
        httpx2.AsyncClient(transport=_Wire(server), headers=plain, timeout=_TIMEOUT, trust_env=False) as client,
        streamable_http_client(
            str(server.declared.url), http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


class _Wire(httpx2.AsyncHTTPTransport):
    def __init__(self, server: OpenServer) -> None:
        super().__init__(limits=_LIMITS)
        self._server = server

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await super().handle_async_request(self._with_secret(request))
        except Refusal as refusal:
            raise Setback(NeverLeft(refusal.message, passing=False)) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            why = f"Could not connect to {request.url.netloc.decode()}: {str(error) or 'timed out'}."
            raise Setback(NeverLeft(why, passing=True)) from None
        if ending := _ending_of(response.status_code):
            await response.aclose()
            raise Setback(ending)
        response.stream = _Bounded(response.stream)
        return response

    def _with_secret(self, request: httpx2.Request) -> httpx2.Request:
        url, headers = httpx.URL(str(request.url)), httpx.Headers(request.headers.raw, encoding="utf-8")
        if secret := self._server.secret_for(url):
            url = secret.attach(url, headers)
        return httpx2.Request(
            request.method, str(url), headers=headers.raw, stream=request.stream, extensions=request.extensions
        )


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > LARGEST_REPLY:
                raise Setback(Unkept(TOO_LARGE))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _ending_of(status: int) -> NeverLeft | Unanswered | None:
    """The SDK would report all of these alike, as the server's own answer."""
    if status in (401, 403):
        return NeverLeft(f"It answered {status}. Check its secret.", passing=False)
    if status == 429:
        return NeverLeft("It answered 429, too many requests.", passing=True)
    return Unanswered(f"It, or a proxy before it, answered {status}.") if status in (502, 503, 504) else None
