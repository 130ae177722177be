"""Every watched folder: adding, replacing and deleting one, and keeping them watched while the server runs."""

import asyncio
from collections.abc import Iterator

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.folder import WatchedFolder
from wakeful.engine.refusals import no_such
from wakeful.engine.service import Offered, Service
from wakeful.engine.sources.folders.tree import Scan
from wakeful.engine.sources.folders.watch import Watch
from wakeful.store import folders
from wakeful.store.folders import Folder

_CHANGES = {
    "added": "A file was added to {}, and has settled.",
    "changed": "A file in {} was overwritten, and has settled.",
    "deleted": "A file was deleted from {}. Its size and time are as they last were.",
}
_FIELDS = dict.fromkeys(("folder", "path", "name", "modified_at"), "string") | {"size": "number", "exists": "boolean"}
_SCHEMA: dict[str, object] = {"type": "object", "properties": {name: {"type": kind} for name, kind in _FIELDS.items()}}


class Folders(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        seen = folders.seen(commit)
        self.by_name = {saved.name: Watch(self.engine, saved, seen[saved.name]) for saved in commit.rows(Folder)}

    async def run(self) -> None:
        for watch in self.by_name.copy().values():
            watch.scanner.start()
        try:
            await asyncio.Future()
        finally:
            scanners = [watch.scanner for watch in self.by_name.copy().values()]
            for scanner in scanners:
                scanner.stop()
            for scanner in scanners:
                await asyncio.to_thread(scanner.join)

    def topics(self) -> Iterator[Offered]:
        for name in self.by_name.copy():
            for change, description in _CHANGES.items():
                yield Offered(f"file.{name}.{change}", description.format(name), _SCHEMA)

    def named(self, name: str) -> Watch:
        if watch := self.by_name.get(name):
            return watch
        raise no_such("folder", name, self.by_name.copy())

    def put(self, commit: Commit, declared: WatchedFolder, scan: Scan) -> Watch:
        """What the scan found is the baseline, but saving again forgives no change that has yet to be told."""
        name, old, baseline = declared.name, self.by_name.get(declared.name), scan.files
        if old and old.declared == declared and old.condition.state != "missing":
            return old
        saved = commit.get(Folder, name) or commit.add(Folder(name=name, document={}, device="", saved_at=commit.now))
        saved.document, saved.device, saved.saved_at = declared.document(), scan.device, commit.now
        watch = Watch(self.engine, saved, {})
        if old and old.declared.path == declared.path:
            baseline = {path: stamp for path, stamp in baseline.items() if not old.tree.globs.admit(path)}
            baseline |= {path: stamp for path, stamp in old.seen.items() if watch.tree.globs.admit(path)}
        if old:
            old.retire(commit)
        folders.see_only(commit, name, baseline)
        watch.seen.update(baseline)
        watch.found(scan, commit.now)
        commit.keep(self.by_name, name, watch)
        commit.after_commit.append(watch.scanner.start)
        return watch

    def delete(self, commit: Commit, name: str) -> None:
        self.named(name).retire(commit)
        commit.delete(commit.need(Folder, name))
        folders.see_only(commit, name, {})
        commit.keep(self.by_name, name, None)
