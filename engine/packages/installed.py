"""The packages in the store, whose files are the same on every node. Each comes from a folder or a repository."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.packages import contents
from wakeful.engine.packages.applying import Broken, apply
from wakeful.engine.packages.contents import Contents
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.ownership import Ownership
from wakeful.engine.packages.versions import Version
from wakeful.engine.refusals import Refusal, no_such
from wakeful.engine.service import Service
from wakeful.store.errors import StoreUnavailable
from wakeful.store.packages import Bundle, Package, bundle_key, keep_bundles

_MOST_PAST = 100

Write = Callable[[Callable[[Commit], object]], object]
"""Commits a change."""


class Installed(NamedTuple):
    saved: Package
    running: Version | None
    latest: Version | None

    @property
    def versions(self) -> dict[str, Version]:
        return {each.digest: each for each in (self.running, self.latest) if each}


class Packages(Service):
    mirrors = (Package,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name: dict[str, Installed] = {}
        self.tried: dict[str, int] = {}
        """How many changes of ownership there had been when this node last applied each."""
        self._unpacked = self.engine.home.path / "unpacked"
        shutil.rmtree(self._unpacked, ignore_errors=True)

    def load(self, commit: Commit) -> None:
        self.by_name = {saved.name: self._with_files(commit, saved) for saved in commit.rows(Package)}

    def named(self, name: str) -> Installed:
        if package := self.by_name.get(name):
            return package
        raise no_such("package", name, self.by_name.copy())

    def place_of(self, name: str) -> Path:
        """The directory that holds the folders of a package's versions."""
        return self._unpacked / name

    def row(self, commit: Commit, name: str) -> Package:
        """To change. It is made if need be."""
        saved = commit.get(Package, name) or commit.add(Package(name=name, faults=[], past=[], copies={}))
        commit.keep(self.by_name, name, self._with_files(commit, saved))
        return saved

    def apply_again(self, name: str) -> None:
        if (package := self.by_name.get(name)) and (latest := package.latest):

            def is_still_latest(commit: Commit) -> bool:
                return (saved := commit.get(Package, name)) is not None and saved.latest == latest.digest

            Attempt(self, name, latest, is_still_latest).make(self.write)

    def mend(self) -> None:
        """Apply each package once after a start, and a broken one whenever a name that it wants may have come free."""
        changes = self.engine.service(Ownership).changes
        for name, package in self.by_name.copy().items():
            if name not in self.tried or (package.saved.faults and self.tried[name] != changes):
                self.apply_again(name)

    def forget_faults(self, commit: Commit, name: str) -> None:
        """Its latest version has been withdrawn."""
        if running := self.by_name[name].running:
            self.save(commit, name, running, [])

    def remove(self, commit: Commit, name: str) -> None:
        apply(commit, name, Contents())
        commit.delete(commit.need(Package, name))
        keep_bundles(commit, name, ())
        commit.keep(self.by_name, name, None)

    def write(self, change: Callable[[Commit], object]) -> None:
        self.engine.submit(change).result()

    def save(self, commit: Commit, name: str, version: Version, faults: list[Fault]) -> None:
        saved, known = self.row(commit, name), self.by_name[name].versions
        running, listed = saved.running if faults else version.digest, [list(each) for each in faults]
        if (saved.running, saved.latest, saved.faults) == (running, version.digest, listed):
            return
        if version.archive and version.digest not in known:
            commit.add(Bundle(key=bundle_key(name, version.digest), package=name, archive=version.archive))
            known = known | {version.digest: version}
        installed = Installed(saved, known.get(running or ""), known.get(version.digest))
        keep_bundles(commit, name, installed.versions)
        saved.running, saved.latest, saved.faults = running, version.digest, listed
        saved.past = [version.digest, *(each for each in saved.past if each != version.digest)][:_MOST_PAST]
        commit.keep(self.by_name, name, installed)

    def _with_files(self, commit: Commit, saved: Package) -> Installed:
        name, versions = saved.name, {}
        known = self.by_name[name].versions if name in self.by_name else {}
        for digest in filter(None, {saved.running, saved.latest}):
            if digest in known:
                versions[digest] = known[digest]
            elif bundle := commit.get(Bundle, bundle_key(name, digest)):
                versions[digest] = Version(self.place_of(name), digest, bundle.archive)
        return Installed(saved, versions.get(saved.running or ""), versions.get(saved.latest or ""))


class Attempt:
    """To make a version the latest, if `admit` says so in the commit, and the running one if it has no fault.

    It takes over what it declares from the packages that are `leaving`.
    """

    def __init__(
        self,
        packages: Packages,
        name: str,
        version: Version,
        admit: Callable[[Commit], bool],
        leaving: Callable[[Commit], Iterable[str]] = lambda commit: (),
    ) -> None:
        self._packages, self._name, self._version, self._admit, self._leaving = packages, name, version, admit, leaving
        self._changes = packages.engine.service(Ownership).changes
        self._contents = Contents(faults=[version.fault]) if version.fault else contents.read(version.folder)
        self._faults: list[Fault] = []

    def make(self, write: Write) -> None:
        try:
            write(self._apply)
        except (Refusal, StoreUnavailable):
            raise
        except Exception as error:  # Whatever is wrong with one package, the others go on.
            self._faults = self._faults or [Fault(".", None, f"It could not be applied. {error}")]
            write(self._note_faults)

    def begin(self) -> None:
        """The same, without waiting."""
        for command in (self._apply, self._note_faults):
            self._packages.engine.submit(command)

    def _apply(self, commit: Commit) -> None:
        self._faults = []
        if self._admit(commit):
            try:
                apply(commit, self._name, self._contents, self._leaving(commit))
            except Broken as broken:
                self._faults = broken.faults
                raise
            self._packages.save(commit, self._name, self._version, [])
        commit.keep(self._packages.tried, self._name, self._changes)

    def _note_faults(self, commit: Commit) -> None:
        if self._faults:
            if self._admit(commit):
                self._packages.save(commit, self._name, self._version, self._faults)
            commit.keep(self._packages.tried, self._name, self._changes)
