"""The folders in HOME/packages, applied whenever they change."""

import asyncio
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path

from wakeful.engine.commit import Commit
from wakeful.engine.ops.shapes import ByName
from wakeful.engine.packages import contents
from wakeful.engine.packages.applying import Broken, apply
from wakeful.engine.packages.contents import Contents
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.kinds import KINDS
from wakeful.engine.packages.ownership import Ownership
from wakeful.engine.refusals import Refusal
from wakeful.engine.scanner import Scanner, Sight
from wakeful.engine.service import Service
from wakeful.store.errors import StoreUnavailable

# A folder that is still being copied, or a file that an editor is replacing, is not yet a version.
_SETTLE_SECONDS = 0.5

Fingerprint = tuple[object, ...] | None
"""Differs whenever a package's files do. None is a package that is not there."""


@dataclass(frozen=True)
class Attempt:
    fingerprint: Fingerprint
    ownership_changes: int
    outcome: Future[None]

    @property
    def matters(self) -> bool:
        """False once a package has gone, with all that it owned."""
        return self.fingerprint is not None or bool(self.faults)

    @property
    def faults(self) -> list[Fault]:
        match error := self.outcome.exception():
            case None:
                return []
            case Broken():
                return error.faults
            case _:
                return [Fault(".", None, f"It could not be applied. {error}")]


class Packages(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.folder = self.engine.home.path / "packages"
        self.attempts: dict[str, Attempt] = {}
        """The last for each package."""
        self.scanner = Scanner("packages", self._look)
        self._unsettled: dict[str, tuple[Fingerprint, float]] = {}
        self._looking = threading.Lock()
        # Ahead of the first tick, or an agent that was removed while the server was down would catch up.
        commit.after_commit.append(self._attempt_all)

    async def run(self) -> None:
        self.scanner.start()
        try:
            await asyncio.Future()
        finally:
            self.scanner.stop()
            await asyncio.to_thread(self.scanner.join)

    def apply_now(self, name: str) -> None:
        with self._looking:
            self._attempt(name, self._fingerprints()).outcome.exception()

    def _attempt_all(self) -> None:
        for name in (fingerprints := self._fingerprints()):
            self._attempt(name, fingerprints)

    def _look(self) -> Sight:
        with self._looking:
            fingerprints, now, unsettled = self._fingerprints(), time.monotonic(), {}
            for name, fingerprint in fingerprints.items():
                if self._is_stale(name, fingerprint):
                    before, since = self._unsettled.get(name, (fingerprint, now))
                    if before == fingerprint and now - since >= _SETTLE_SECONDS:
                        self._attempt(name, fingerprints).outcome.exception()
                    else:
                        unsettled[name] = (fingerprint, since if before == fingerprint else now)
                elif fingerprint is None:
                    del self.attempts[name]
            self._unsettled = unsettled
        within = ("", *(kind.directory for kind in KINDS.values()))
        directories = [self.folder, *(self.folder / name / each for name in fingerprints for each in within)]
        watched = frozenset(str(each.resolve()) for each in directories if each.is_dir())
        return Sight(watched, _SETTLE_SECONDS if unsettled else inf)

    def _is_stale(self, name: str, fingerprint: Fingerprint) -> bool:
        last = self.attempts.get(name)
        if last is None or last.fingerprint != fingerprint:
            return True
        if isinstance(error := last.outcome.exception(), Broken):
            # A name that it wanted may have come free.
            return last.ownership_changes != self.engine.service(Ownership).changes
        return isinstance(error, StoreUnavailable)

    def _attempt(self, name: str, fingerprints: dict[str, Fingerprint]) -> Attempt:
        fingerprint, gone = fingerprints.get(name), [other for other, each in fingerprints.items() if each is None]
        changes = self.engine.service(Ownership).changes
        found = Contents() if fingerprint is None else _read(self.folder, name)
        outcome = self.engine.submit(partial(apply, package=name, contents=found, gone=gone))
        self.attempts[name] = attempt = Attempt(fingerprint, changes, outcome)
        return attempt

    def _fingerprints(self) -> dict[str, Fingerprint]:
        """Those that have gone come last, so that a package that was renamed takes over what it had."""
        self.folder.mkdir(exist_ok=True)
        there = {
            contents.printable(each.name): _fingerprint(each)
            for each in sorted(self.folder.iterdir())
            if (each.is_dir() or (each.is_symlink() and not each.exists())) and not each.name.startswith(".")
        }
        known = self.engine.service(Ownership).packages() | self.attempts.keys()
        return {**there, **dict.fromkeys(sorted(known - there.keys()))}


def _read(folder: Path, name: str) -> Contents:
    try:
        ByName.parse({"name": name})
    except Refusal as refusal:
        return Contents(faults=[Fault(".", None, f"Rename the folder. {refusal.problems[0].message}")])
    if not (folder / name).exists():
        return Contents(
            faults=[Fault(".", None, "It is a link to a folder that is not there. To remove it, delete the link.")]
        )
    # Resolved once, so that every file comes from one checkout.
    return contents.read((folder / name).resolve())


def _fingerprint(folder: Path) -> Fingerprint:
    try:
        return folder.exists(), *(_stamp(path) for _, path in contents.files_in(folder))
    except OSError as error:
        return (error.errno,)


def _stamp(path: Path) -> tuple[object, ...]:
    status = path.stat() if path.exists() else path.lstat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
