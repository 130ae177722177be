"""Downloads, streamed: the log, in a form that a spreadsheet opens as it is, and the latest backup."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from wakeful.engine import journal
from wakeful.engine.backups.taking import Backups
from wakeful.engine.doors.gate import NO_STORE, viewer_or_bearer_of
from wakeful.engine.doors.web import admitted, engine_of
from wakeful.engine.insight.wording import headline
from wakeful.engine.ops.activity import ActivityView, Filtered, lines_of
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Invalid, NotFound, TooMany
from wakeful.engine.runtime import Engine
from wakeful.engine.visibility import sight_of
from wakeful.store import paging
from wakeful.store.errors import BadQuery

MOST_AT_ONCE = 8

# Read a page at a time: one long read would hold up DuckDB's checkpoints.
_PAGE = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


class Export:
    """A door whose response holds a page of the log, or an open file, for as long as its reader takes."""

    def __init__(self, respond: Callable[[Request, Caller], Response]) -> None:
        self._respond = respond
        self._under_way: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = viewer_or_bearer_of(request := Request(scope, receive))
        async with admitted(request, caller.actor):
            if self._under_way[caller.actor] >= MOST_AT_ONCE:
                raise TooMany(f"This caller has {MOST_AT_ONCE} of these downloads under way already.", 5)
            self._under_way[caller.actor] += 1
            try:
                response = await run_in_threadpool(self._respond, request, caller)
                await response(scope, receive, send)
            finally:
                self._under_way -= Counter([caller.actor])


def export_activity(request: Request, caller: Caller) -> Response:
    caller.require("activity/list")
    chunks = _chunks(engine_of(request), caller, Filtered.parse(dict(request.query_params)))
    try:
        first = next(chunks)  # Now, so that a bad `q` is refused and does not become an empty file.
    except BadQuery as error:
        raise Invalid(str(error)) from None
    headers = NO_STORE | {"Content-Disposition": 'attachment; filename="activity.csv"'}
    return StreamingResponse(chain([first], chunks), headers=headers, media_type="text/csv")


def export_backup(request: Request, caller: Caller) -> Response:
    engine, name = engine_of(request), request.path_params["name"]
    caller.require_everything("download a backup")
    if not (path := engine.service(Backups).latest()) or path.name != name:
        raise NotFound("That is not the latest backup, and no other is kept. Take one with backup/create.")
    audit = partial(journal.note, topic="audit.backup.download", body=journal.Body.of({}), source="op", title=name)
    engine.submit(partial(audit, actor=caller.actor)).result()
    return FileResponse(path, headers=NO_STORE, filename=name)


def as_cell(value: object) -> object:
    """A value that a spreadsheet will not run as a formula."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value


def _chunks(engine: Engine, caller: Caller, asked: Filtered) -> Iterator[str]:
    fields, zone = list(ActivityView.model_fields), ZoneInfo(asked.tz)
    text = io.StringIO()
    text.write("\ufeff")  # Without it, Excel reads UTF-8 as the local code page.
    # Quoting all text keeps a cell whole where the spreadsheet splits on semicolons too.
    rows = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    rows.writerow(["id", "time", "what", *fields[2:]])

    def local(time: datetime) -> str:
        return time.astimezone(zone).isoformat(timespec="milliseconds")

    cursor = None
    while True:
        with engine.store.reading(sight_of(engine, caller)) as reader:
            lines, cursor = lines_of(reader, paging.Asked(asked.q, _PAGE, cursor))
        if lines:
            ids, times, topics, *rest = zip(*lines, strict=True)
            cells = (_each_once(as_cell, engine.masks.hide(column)) for column in rest)
            rows.writerows(
                zip(ids, _each_once(local, times), _each_once(headline, topics), topics, *cells, strict=True)
            )
        yield text.getvalue()
        if cursor is None:
            return
        text.seek(0)
        text.truncate()


def _each_once(convert: Callable[[Any], object], column: Sequence[Any]) -> Iterator[object]:
    """A column converted. Most of its values repeat, since a task tells many lines."""
    return map({value: convert(value) for value in set(column)}.__getitem__, column)
