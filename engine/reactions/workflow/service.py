"""Finding the code of a workflow, and what is wrong with it."""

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
        self.library = Library(self._fresh)

    def folder_for(self, agent: str, reference: Reference) -> Path:
        """The directory that holds every version of the workflow's package."""
        name = reference.package or self.engine.service(Ownership).owner("agent", agent)
        if not name:
            raise NotFound(f'The agent is in no package, so name one: "PACKAGE/{reference}".')
        return self.engine.service(Packages).place_of(name)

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

    def _fresh(self, name: str) -> Version:
        self.engine.service(Dropped).catch_up(name)
        return self._running(name)
