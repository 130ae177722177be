"""One watched folder. The truth is a scan compared with what the store last saw."""

import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.folder import WatchedFolder
from wakeful.engine.scanner import Scanner, Sight
from wakeful.engine.sources.folders.globs import Globs
from wakeful.engine.sources.folders.tree import Scan, Tree
from wakeful.store import folders
from wakeful.store.folders import Folder, Stamp

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

State = Literal["starting", "watching", "missing", "failing"]

_EVENTS_A_COMMIT = 1000


class Condition(NamedTuple):
    state: State
    error: str | None = None


class _Unsettled(NamedTuple):
    stamp: Stamp | None
    since: datetime


def tree_of(declared: WatchedFolder, home: Path) -> Tree:
    return Tree(Path(declared.path), Globs(declared.include, declared.ignore, hidden=declared.hidden), home)


def modified_at(stamp: Stamp) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=stamp.modified_ns // 1000)


class Watch:
    def __init__(self, engine: "Engine", saved: Folder, seen: dict[str, Stamp]) -> None:
        self.saved, self.seen = saved, seen
        self.declared = WatchedFolder.model_validate(saved.document)
        self.tree = tree_of(self.declared, engine.home.path)
        self.scanner = Scanner(f"folder-{saved.name}", self.look)
        self.unsettled: dict[str, _Unsettled] = {}
        self.scanned_at: datetime | None = None
        self._engine = engine
        self._device = saved.device
        self._condition = Condition("starting")
        self._looking = threading.Lock()
        self._retired = False

    @property
    def condition(self) -> Condition:
        return Condition("failing", self.scanner.failure) if self.scanner.failure else self._condition

    def found(self, scan: Scan, now: datetime) -> None:
        self.scanned_at = now
        self._condition = Condition("watching")
        if scan.unreadable:
            (path, why), others = min(scan.unreadable.items()), len(scan.unreadable) - 1
            more = f" Nor can {others} more." if others else ""
            self._condition = Condition("failing", f"{path} cannot be watched. {why}{more} The rest is watched.")

    def retire(self, commit: Commit) -> None:
        """From this commit on, it tells of nothing."""
        self._retired = True
        commit.after_rollback.append(partial(setattr, self, "_retired", False))
        commit.after_commit.append(self.scanner.stop)

    def look(self) -> Sight:
        with self._looking:
            if not (scan := self._scan()):
                self.unsettled = {}
                return Sight()
            now, settle = self._engine.clock(), self.declared.settle
            self.found(scan, now)
            self._compare(scan, now)
            if scan.device != self._device:
                self._engine.submit(partial(self._move, device=scan.device)).result()
                self._device = scan.device
            settled = sorted(
                (path for path, each in self.unsettled.items() if now - each.since >= settle),
                key=lambda path: (scan.files[path].modified_ns if path in scan.files else 0, path),
            )
            for start in range(0, len(settled), _EVENTS_A_COMMIT):
                stamps = {path: scan.files.get(path) for path in settled[start : start + _EVENTS_A_COMMIT]}
                self._engine.submit(partial(self._tell, stamps=stamps)).result()
                for path in stamps:
                    del self.unsettled[path]
            waits = ((each.since + settle - now).total_seconds() for each in self.unsettled.values())
            return Sight(frozenset(scan.directories), min(waits, default=inf))

    def _scan(self) -> Scan | None:
        root, kept = self.tree.root, "Its files are not taken to be deleted."
        try:
            scan = self.tree.scan()
        except FileNotFoundError:
            self._condition = Condition("missing", f"{root} is gone. {kept}")
        except OSError as error:
            self._condition = Condition("failing", f"{root} cannot be watched. {error.strerror}.")
        else:
            if scan.files or not self.seen or scan.device == self._device:
                return scan
            self._condition = Condition("missing", f"{root} is empty and on another disk, as if unmounted. {kept}")
        return None

    def _compare(self, scan: Scan, now: datetime) -> None:
        """Note each file that differs, and since when it has held still. A deletion must settle too."""
        unknown = tuple(f"{path}/" for path in scan.unreadable)
        gone = (path for path in self.seen if path not in scan.files and not f"{path}/".startswith(unknown))
        different = (path for path, stamp in scan.files.items() if self.seen.get(path) != stamp)
        unsettled = {}
        for path in (*gone, *different):
            stamp, before = scan.files.get(path), self.unsettled.get(path)
            still = before and before.stamp == stamp and before.since <= now
            unsettled[path] = before if before and still else _Unsettled(stamp, now)
        self.unsettled = unsettled

    def _move(self, commit: Commit, device: str) -> None:
        if not self._retired:
            commit.need(Folder, self.saved.name).device = device

    def _tell(self, commit: Commit, stamps: dict[str, Stamp | None]) -> None:
        if self._retired:
            return
        name, source = self.saved.name, f"folder:{self.saved.name}"
        folders.see(commit, name, stamps)
        for path, stamp in stamps.items():
            change = "deleted" if stamp is None else "changed" if path in self.seen else "added"
            last = stamp or self.seen[path]
            data = {
                "folder": name,
                "path": path,
                "name": path.rpartition("/")[2],
                "size": last.size,
                "modified_at": modified_at(last).isoformat(),
                "exists": stamp is not None,
            }
            body = journal.Body.of(data)
            journal.publish(commit, f"file.{name}.{change}", body, source=source, actor=source, title=path)
            commit.keep(self.seen, path, stamp)
