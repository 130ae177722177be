"""What workflows share on one engine: their code, and the threads that they run on."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.packages.installed import Packages
from wakeful.engine.packages.ownership import Ownership
from wakeful.engine.reactions.workflow.loading import Library
from wakeful.engine.reactions.workflow.offered import Reference, fault_in
from wakeful.engine.reactions.workflow.threads import Worker
from wakeful.engine.refusals import NotFound, no_such
from wakeful.engine.service import Service

_SECONDS_IDLE = 60


class Workflows(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.library = Library()
        self._idle: list[Worker] = []
        self._has_stopped = False

    def folder_for(self, agent: str, reference: Reference) -> Path:
        packages = self.engine.service(Packages)
        name = reference.package or self.engine.service(Ownership).owner("agent", agent)
        if not name:
            raise NotFound(f'The agent is in no package, so name one: "PACKAGE/{reference}".')
        return packages.folder / name

    def fault(self, folder: Path, reference: Reference, given: list[str]) -> str | None:
        if not folder.is_dir():
            return no_such("package", folder.name, self.engine.service(Packages).attempts.copy()).message
        return str(fault) if (fault := fault_in(folder, reference, given)) else None

    def review(self, agent: Agent) -> Iterator[str]:
        for subscriber in agent.subscribers:
            if subscriber.do.workflow:
                reference = Reference.of(subscriber.do.workflow)
                try:
                    fault = self.fault(self.folder_for(agent.name, reference), reference, list(subscriber.do.input))
                except NotFound as refusal:
                    fault = refusal.message
                if fault:
                    yield f"{subscriber.name}: {fault}"

    def lend_worker(self) -> Worker:
        return self._idle.pop() if self._idle else Worker()

    def take_back(self, worker: Worker) -> None:
        self._idle.append(worker)
        if self._has_stopped:
            self._retire_idle()

    async def run(self) -> None:
        try:
            while True:
                await asyncio.sleep(_SECONDS_IDLE)
                self._retire_idle()
        finally:
            self._has_stopped = True
            self._retire_idle()

    def _retire_idle(self) -> None:
        while self._idle:
            self._idle.pop().retire()
