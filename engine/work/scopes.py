"""What a run's templates see: its event, a batch's events, and the records that its task refers to."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from wakeful.engine.ops.registry import named
from wakeful.engine.records import whole
from wakeful.engine.refusals import NotFound
from wakeful.engine.roster import path_of
from wakeful.engine.routing.templates import Scope
from wakeful.engine.routing.verdicts import scope_of
from wakeful.engine.sources.partners.mounts import Mounts
from wakeful.engine.work.outcomes import Failed
from wakeful.engine.work.steps import Step
from wakeful.store import held, records
from wakeful.store.events import Event

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run


async def scope_for(run: "Run") -> Scope:
    task = run.task
    scope = scope_of(run.event, await asyncio.to_thread(_events, run) if task.batch else None)
    partners = run.engine.service(Mounts).partners
    if task.records and _never_waits(run) and not any(each["collection"] in partners for each in task.records):
        scope["records"] = await _records(run)
    elif task.records:
        # Later runs must see the same, a card must know what it rests on, and a partner may need asking again.
        step = Step(run, "(records)", "record/get", input=task.records)

        async def read() -> None:
            await step.finish({"items": await _records(run)})

        scope["records"] = (await step.take(read)).result["items"]
    return scope


def _never_waits(run: "Run") -> bool:
    op = run.subscriber.do.op
    return op is not None and named(op).kind != "step"


def _events(run: "Run") -> list[Event]:
    with run.engine.store.reading() as reader:
        return held.events_of_batch(reader, path_of(run.task.agent, run.task.subscriber), run.task.event)


async def _records(run: "Run") -> list[dict[str, Any]]:
    return [await _record(run, each["collection"], each["id"]) for each in run.task.records or ()]


async def _record(run: "Run", collection: str, name: str) -> dict[str, Any]:
    if partner := run.engine.service(Mounts).partners.get(collection):
        with suppress(NotFound):
            return await partner.record(name)
    elif record := await asyncio.to_thread(_kept_here, run, collection, name):
        return whole(record)
    raise Failed(f'The record "{name}" that the task refers to is no longer in {collection}.')


def _kept_here(run: "Run", collection: str, name: str) -> records.Record | None:
    with run.engine.store.reading() as reader:
        return records.find(reader, collection, name)
