"""Every watched folder: adding, replacing and deleting one, and keeping them watched while the server runs."""

import asyncio
from collections.abc import Iterator
from functools import partial
from uuid import uuid4

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.folder import WatchedFolder
from wakeful.engine.holdings import permissions_of
from wakeful.engine.refusals import Conflict, NotFound, no_such
from wakeful.engine.service import Offered, Service
from wakeful.engine.sources.folders.tree import Scan
from wakeful.engine.sources.folders.watch import Watch
from wakeful.store import folders
from wakeful.store.folders import Folder, Stamp

_CHANGES = {
    "added": "A file was added to {}, and has settled.",
    "changed": "A file in {} was overwritten, and has settled.",
    "deleted": "A file was deleted from {}. Its size and time are as they last were.",
}
_FIELDS = dict.fromkeys(("folder", "path", "name", "modified_at"), "string") | {"size": "number", "exists": "boolean"}
_SCHEMA: dict[str, object] = {"type": "object", "properties": {name: {"type": kind} for name, kind in _FIELDS.items()}}


class Folders(Service):
    mirrors = (Folder,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name: dict[str, Watch] = {}
        self._is_running = False

    def load(self, commit: Commit) -> None:
        saved = {each.name: each for each in commit.rows(Folder)}
        for name in self.by_name.keys() - saved.keys():
            self._replace(commit, name, None)
        for name, each in saved.items():
            if (watch := self.by_name.get(name)) and watch.saved.version == each.version:
                watch.saved = each
            else:
                self._replace(commit, name, Watch(self.engine, each))

    async def run(self) -> None:
        self._is_running = True
        for watch in self.by_name.copy().values():
            self._start(watch)
        try:
            await asyncio.Future()
        finally:
            self._is_running = False
            scanners = [watch.scanner for watch in self.by_name.copy().values()]
            for scanner in scanners:
                scanner.stop()
            for scanner in scanners:
                await asyncio.to_thread(scanner.join)

    def review(self, agent: Agent) -> Iterator[str]:
        for name, watch in self.by_name.copy().items():
            role = watch.declared.runs_on
            if role and agent.runs_on != role and f"file/read:{name}" in permissions_of(agent):
                yield f'It reads the folder "{name}", which only nodes with the role "{role}" can. Set runs_on to that.'

    def topics(self) -> Iterator[Offered]:
        for name in self.by_name.copy():
            for change, description in _CHANGES.items():
                yield Offered(f"file.{name}.{change}", description.format(name), _SCHEMA)

    def named(self, name: str) -> Watch:
        if watch := self.by_name.get(name):
            return watch
        raise no_such("folder", name, self.by_name.copy())

    def read(self, name: str, path: str) -> tuple[bytes, Stamp]:
        """From this node's own disk. Without the folder's role, whatever it has at that path is something else."""
        watch, node = self.named(name), self.engine.node
        advice = "Ask a node that has it, or give the agent such a node's role as runs_on."
        if not node.holds(role := watch.declared.runs_on):
            raise Conflict(f'The folder "{name}" is on the nodes with the role "{role}", and this is not one. {advice}')
        try:
            return watch.tree.read(path)
        except NotFound as refusal:
            if not (watcher := watch.watcher) or watcher.key == node.key:
                raise
            raise NotFound(
                f"{refusal.message} It is watched by {watcher.name}, and was read on {node.name}. {advice}"
            ) from None

    def put(self, commit: Commit, declared: WatchedFolder, scan: Scan | None) -> Watch:
        """With no scan, it is left to a node that can make one."""
        name, old = declared.name, self.by_name.get(declared.name)
        if old and old.declared == declared and old.condition.state in ("watching", "failing"):
            return old
        saved = commit.get(Folder, name) or commit.add(Folder(name=name, devices={}))
        saved.document, saved.version, saved.saved_at = declared.document(), uuid4().hex, commit.now
        saved.conditions, saved.settling = {}, 0
        self._replace(commit, name, watch := Watch(self.engine, saved))
        if scan:
            watch.take(commit, scan)
        return watch

    def delete(self, commit: Commit, name: str) -> None:
        self.engine.chores.release(commit, self.named(name).chore)
        commit.delete(commit.need(Folder, name))
        folders.see_only(commit, name, {})
        self._replace(commit, name, None)

    def _replace(self, commit: Commit, name: str, watch: Watch | None) -> None:
        if old := self.by_name.get(name):
            commit.after_commit.append(old.scanner.stop)
        commit.keep(self.by_name, name, watch)
        if watch:
            commit.after_commit.append(partial(self._start, watch))

    def _start(self, watch: Watch) -> None:
        if self._is_running and self.engine.node.holds(watch.declared.runs_on):
            watch.scanner.start()
