"""A step that is a Python function of the user's."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wakeful.engine.reactions.workflow.calls import Call
from wakeful.engine.reactions.workflow.errors import TryAgain
from wakeful.engine.reactions.workflow.loading import described
from wakeful.engine.reactions.workflow.session import Session
from wakeful.engine.reactions.workflow.values import as_json, as_text
from wakeful.engine.work.outcomes import Failed, Halt

LONGEST_ERROR = 4000

current_step: ContextVar[Call | None] = ContextVar("current_step", default=None)


class _Ended(NamedTuple):
    result: Any = None
    error: BaseException | None = None


async def take(session: Session, folder: Path, function: partial[Any], call: Call) -> None:
    async def work() -> None:
        result, error = await _attempt(function, call)
        if session.is_closed:
            raise Halt
        if error:
            call.log.append(as_text("".join(traceback.format_exception(error)), 5 * LONGEST_ERROR))
            raise failure_from(folder, error)
        await call.finish(as_json(result, "A step's result"))

    await call.take(work)


def failure_from(folder: Path, error: BaseException, saying: str | None = None) -> Failed:
    if isinstance(error, TryAgain):
        return Failed(as_text(described(folder, error, str(error)), LONGEST_ERROR), True, error.after)
    return Failed(as_text(described(folder, error, saying), LONGEST_ERROR))


async def _attempt(function: Callable[[], Any], call: Call) -> _Ended:
    current_step.set(call)
    try:
        # A plain function would keep other branches waiting, if there were any.
        if call.is_alone or inspect.iscoroutinefunction(function):
            ended = _caught(function)
        else:
            ended = await asyncio.to_thread(_caught, function)
        # In a task of its own, which the function is free to cancel.
        return await asyncio.create_task(_awaited(ended.result)) if isinstance(ended.result, Awaitable) else ended
    except BaseException as error:
        return _Ended(error=error)


async def _awaited(result: Awaitable[Any]) -> _Ended:
    try:
        return _Ended(await result)
    except BaseException as error:
        return _Ended(error=error)


def _caught(function: Callable[[], Any]) -> _Ended:
    """asyncio cannot carry every exception from a thread: not SystemExit, nor StopIteration."""
    try:
        return _Ended(function())
    except BaseException as error:
        return _Ended(error=error)
