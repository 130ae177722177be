"""The model in a backtest: called for the few tasks that were asked for, and paid for from the live budget."""

from functools import partial
from typing import cast

from wakeful.engine.backtest.overlay import Overlay, Unknown
from wakeful.engine.budgets import Budgets, day_of
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.model import Model
from wakeful.engine.models import Models
from wakeful.engine.outside.http import HttpClient
from wakeful.engine.outside.mcp.servers import McpServers
from wakeful.engine.outside.mcp.tools import Tool
from wakeful.engine.packages.installed import Packages
from wakeful.engine.packages.ownership import Ownership
from wakeful.engine.work.steps import Usage
from wakeful.store.models import spent_on
from wakeful.store.tasks import Task


class Sample(Models):
    """It has no models until it is opened."""

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name, self._left, self._was_asked = {}, 0, False

    async def open(self, size: int, http: HttpClient) -> None:
        """Lend the overlay what a conversation needs. No effect can use these, since none reaches its op."""
        overlay = cast("Overlay", self.engine)
        live = overlay.live
        await overlay.copy_notes()
        with live.store.reading() as reader:
            spent = spent_on(reader, day_of(live.clock()))

        def lend(commit: Commit) -> None:
            for each in spent:
                commit.add(each)
            overlay.services |= {kind: live.service(kind) for kind in (Ownership, Packages)}
            overlay.services |= {Budgets: _SharedBudgets(commit), McpServers: _AsLastListed(commit)}
            overlay.service(Budgets).load(commit)

        await overlay.write(lend)
        # A doc may not be one of the server's own files, and those are in the live home.
        overlay.http, overlay.secrets, overlay.home = http, live.secrets, live.home
        self._left, self.by_name = size, live.service(Models).by_name.copy()

    def require(self, agent: Agent) -> Model:
        if not self._left:
            raise Unknown("What the model would do is not known. Ask for a sample to see.")
        self._was_asked = True
        return super().require(agent)

    def end_task(self) -> bool:
        """Whether the task was one of the sample. A call that failed counts, or every task would make one."""
        was_asked, self._was_asked = self._was_asked, False
        self._left -= was_asked
        return was_asked


class _SharedBudgets(Budgets):
    def charge(self, commit: Commit, task: Task, usage: Usage) -> None:
        super().charge(commit, task, usage)
        live = cast("Overlay", self.engine).live
        charge = partial(live.service(Budgets).charge, task=Task(**vars(task)), usage=usage)
        commit.after_commit.append(lambda: live.submit(charge).result())


class _AsLastListed(McpServers):
    async def tools(self, server: str) -> list[Tool]:
        known = cast("Overlay", self.engine).live.service(McpServers).named(server)
        if not known.listed_at:
            raise Unknown(f"{known} has not listed its tools, and a backtest does not start it. Test it first.")
        return list(known.tools.values())
