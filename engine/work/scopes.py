"""What a run's templates see: its event, a batch's events, and the records that its task refers to."""

import asyncio
from typing import TYPE_CHECKING

from wakeful.engine.records import whole
from wakeful.engine.roster import path_of
from wakeful.engine.routing.templates import Scope
from wakeful.engine.routing.verdicts import scope_of
from wakeful.engine.work.outcomes import Failed
from wakeful.store import held, records

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run


async def scope_for(run: "Run") -> Scope:
    if run.task.batch or run.task.records:
        return await asyncio.to_thread(_read, run)
    return scope_of(run.event)


def _read(run: "Run") -> Scope:
    task, referred = run.task, []
    with run.engine.store.reading() as reader:
        events = held.events_of_batch(reader, path_of(task.agent, task.subscriber), task.event) if task.batch else None
        for each in task.records or ():
            if not (record := records.find(reader, each["collection"], each["id"])):
                raise Failed(f'The record "{each["id"]}" that the task refers to is no longer in {each["collection"]}.')
            referred.append(whole(record))
    return scope_of(run.event, events) | {"records": referred}
