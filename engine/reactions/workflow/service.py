"""Finding the code of a workflow, and what is wrong with it."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.packages.dropped import Dropped
from wakeful.engine.packages.installed import Packages
from wakeful.engine.packages.ownership import Ownership
from wakeful.engine.packages.versions import Version
from wakeful.engine.reactions.workflow.loading import Library
from wakeful.engine.reactions.workflow.offered import Reference, fault_in
from wakeful.engine.refusals import NotFound
from wakeful.engine.service import Service


class Workflows(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.library = Library(self._running)
        self._next_looks: dict[str, asyncio.Task[None]] = {}

    def folder_for(self, agent: str, reference: Reference) -> Path:
        """The directory that holds every version of the workflow's package."""
        name = reference.package or self.engine.service(Ownership).owner("agent", agent)
        if not name:
            raise NotFound(f'The agent is in no package, so name one: "PACKAGE/{reference}".')
        return self.engine.service(Packages).place_of(name)

    async def take_in_edits(self, package: str) -> None:
        """So that code which was saved a moment ago is what runs. Runs that start together share one look."""
        if package not in self._next_looks:
            self._next_looks[package] = asyncio.create_task(self._look_for_edits(package))
        await asyncio.shield(self._next_looks[package])

    def fault(self, folder: Path, reference: Reference, given: list[str]) -> str | None:
        try:
            version = self._running(folder.name)
        except NotFound as refusal:
            return refusal.message
        return str(fault) if (fault := fault_in(version.folder, reference, given)) else None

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

    def _running(self, name: str) -> Version:
        if version := self.engine.service(Packages).named(name).running:
            return version
        raise NotFound(f'The package "{name}" has never applied. Mend its faults, which package/list gives.')

    async def _look_for_edits(self, package: str) -> None:
        del self._next_looks[package]  # Whoever asks from now on needs a later look.
        await asyncio.to_thread(self.engine.service(Dropped).catch_up, package)
