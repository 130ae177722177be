"""One call to a model.

The providers' libraries take seconds to import and tens of milliseconds to build a request, so they run on a loop of
their own, where they hold up no other task.
"""

import asyncio
import threading
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import uvloop

from wakeful.engine.declarations.model import Model
from wakeful.engine.outside.http import HttpClient
from wakeful.engine.outside.secrets import OpenSecret
from wakeful.engine.reactions.model.transcripts import Transcript
from wakeful.engine.work.outcomes import Failed
from wakeful.engine.work.steps import Usage

V = TypeVar("V")


@dataclass(frozen=True)
class Line:
    """The way to one model."""

    model: Model
    secret: OpenSecret | None
    http: HttpClient
    loop: asyncio.AbstractEventLoop
    """The one that `http` belongs to."""


@dataclass(frozen=True)
class Reply:
    text: str | None
    calls: list[dict[str, Any]]
    """The `id`, `tool` and `args` of each. `args` is text if it could not be read."""
    written: dict[str, Any]
    """What to send back as this turn of the conversation."""
    usage: Usage
    is_measured: bool
    """False if the provider counted no tokens, so that `usage` is an estimate."""
    flaw: str | None
    """Why it cannot be acted on, though it was paid for."""


class Unread(Failed):
    """The request went out and no usable reply came, so the provider may still bill it."""


async def ask(line: Line, transcript: Transcript) -> Reply:
    """Makes one attempt, and raises `Failed` in words that name the model."""
    return await on_loop(_libraries_loop(), _ask(line, transcript))


async def most_for(model: Model, transcript: Transcript) -> Usage:
    """About the most that asking could come to."""
    return await on_loop(_libraries_loop(), _most_for(model, transcript))


async def on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, V]) -> V:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


async def _ask(line: Line, transcript: Transcript) -> Reply:
    from wakeful.engine.reactions.model import providers

    return await providers.ask(line, transcript)


async def _most_for(model: Model, transcript: Transcript) -> Usage:
    from wakeful.engine.reactions.model import providers

    return providers.most_for(model, transcript)


@cache
def _libraries_loop() -> asyncio.AbstractEventLoop:
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="wakeful-models", daemon=True).start()
    return loop
