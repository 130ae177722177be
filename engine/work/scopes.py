"""What a run's templates see: its event, a batch's events, and the records that its task refers to."""

import asyncio
from typing import TYPE_CHECKING, Any

from wakeful.engine.records import whole
from wakeful.engine.roster import path_of
from wakeful.engine.routing.templates import Scope
from wakeful.engine.routing.verdicts import scope_of
from wakeful.engine.work.outcomes import Failed
from wakeful.engine.work.steps import Step
from wakeful.store import held, records
from wakeful.store.events import Event

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run


async def scope_for(run: "Run") -> Scope:
    task = run.task
    scope = scope_of(run.event, await asyncio.to_thread(_events, run) if task.batch else None)
    if task.records and run.subscriber.do.op:
        scope["records"] = await asyncio.to_thread(_records, run)
    elif task.records:
        # A reaction of several steps must see the same at every run.
        step = Step(run, "(records)", "record/get", input=task.records)

        async def read() -> None:
            await step.finish({"items": await asyncio.to_thread(_records, run)})

        scope["records"] = (await step.take(read)).result["items"]
    return scope


def _events(run: "Run") -> list[Event]:
    with run.engine.store.reading() as reader:
        return held.events_of_batch(reader, path_of(run.task.agent, run.task.subscriber), run.task.event)


def _records(run: "Run") -> list[dict[str, Any]]:
    referred = []
    with run.engine.store.reading() as reader:
        for each in run.task.records or ():
            if not (record := records.find(reader, each["collection"], each["id"])):
                raise Failed(f'The record "{each["id"]}" that the task refers to is no longer in {each["collection"]}.')
            referred.append(whole(record))
    return referred
