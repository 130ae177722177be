"""`GET /metrics`, for Prometheus, to a token that holds `system/get`."""

from contextlib import suppress
from typing import cast

from starlette.requests import Request
from starlette.responses import Response

from wakeful.engine.doors.web import bearer_of, engine_of
from wakeful.engine.insight.system import SystemView
from wakeful.engine.ops import registry
from wakeful.store.errors import StoreUnavailable


def serve_metrics(request: Request) -> Response:
    from wakeful.engine.insight import metrics  # A server that nobody scrapes need not load the client.

    engine, caller, whole = engine_of(request), bearer_of(request), None
    with suppress(StoreUnavailable):
        whole = cast("SystemView", registry.named("system/get").call(engine, caller, {}))
    return Response(metrics.Scrape(engine, whole).text(), media_type=metrics.CONTENT_TYPE)
