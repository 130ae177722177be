"""Keeping packages in step with git repositories. What is fetched commits with the version that it makes."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.engine.commit import Commit
from wakeful.engine.packages import git
from wakeful.engine.packages.installed import Attempt, Packages, Write
from wakeful.engine.packages.listing import Listing
from wakeful.engine.packages.versions import Version
from wakeful.engine.refusals import Conflict, Invalid, Problem, Refusal
from wakeful.engine.service import Service
from wakeful.store.errors import StoreUnavailable
from wakeful.store.packages import Repository

FETCH_EVERY = timedelta(minutes=5)


class Repositories(Service):
    mirrors = (Repository,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._sweeping = False
        self._stopping = threading.Event()

    def load(self, commit: Commit) -> None:
        self.by_name = {each.package: each for each in commit.rows(Repository)}

    async def run(self) -> None:
        try:
            await asyncio.Future()
        finally:
            self._stopping.set()

    def tick(self, commit: Commit) -> None:
        """The try is noted before it is made, so that no other node makes it too."""
        due = [name for name, each in self.by_name.items() if commit.now - each.tried_at >= FETCH_EVERY]
        if due and not self._sweeping:
            for name in due:
                self._to_change(commit, name).tried_at = commit.now
            commit.after_commit.append(lambda: self.engine.spawn([partial(self._sweep, due)]))

    def url_of(self, repository: Repository) -> str:
        return self.engine.vault.open(repository.sealed_url, _label(repository.package))

    def add(self, name: str, url: str, ref: str | None, write: Write) -> None:
        def admit(revision: str, commit: Commit) -> bool:
            self._require_free(name)
            sealed, now = self.engine.vault.seal(url, _label(name)), commit.now
            new = Repository(package=name, sealed_url=sealed, ref=ref, revision=revision, fetched_at=now, tried_at=now)
            commit.keep(self.by_name, name, commit.add(new))
            return True

        self._require_free(name)
        self._fetch(name, url, ref, admit, write)

    def update(self, repository: Repository, write: Write) -> None:
        name, before = repository.package, repository.revision

        def is_followed() -> bool:
            return name in self.by_name and self.by_name[name].sealed_url == repository.sealed_url

        def admit(revision: str, commit: Commit) -> bool:
            # A fetch that was overtaken may have brought an older commit.
            if not is_followed() or self.by_name[name].revision not in (before, revision):
                return False
            saved = self._to_change(commit, name)
            saved.revision, saved.fetched_at, saved.tried_at, saved.error = revision, commit.now, commit.now, None
            return True

        def note_failure(why: str, commit: Commit) -> None:
            if is_followed():
                saved = self._to_change(commit, name)
                saved.tried_at, saved.error = commit.now, why

        try:
            self._fetch(name, self.url_of(repository), repository.ref, admit, write)
        except Invalid as refusal:
            if not self._stopping.is_set():
                write(partial(note_failure, refusal.problems[0].message))
            raise

    def forget(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(Repository, name))
        commit.keep(self.by_name, name, None)

    def _require_free(self, name: str) -> None:
        if name in self.engine.service(Packages).by_name or (self.engine.home.path / "packages" / name).exists():
            raise Conflict(f'There is already a package "{name}". Remove it first, or give this one a `name`.')

    def _fetch(self, name: str, url: str, ref: str | None, admit: Callable[[str, Commit], bool], write: Write) -> None:
        packages = self.engine.service(Packages)
        try:
            (place := packages.place_of(name)).mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=place) as checkout:
                revision = git.download(url, ref, Path(checkout), self._stopping)
                version = Version.of(place, Listing(Path(checkout)))
        except (git.GitFailed, OSError) as failure:
            raise Invalid.of(Problem("url", f"The repository cannot be fetched. {failure}")) from None
        Attempt(packages, name, version, partial(admit, revision)).make(write)

    async def _sweep(self, due: list[str]) -> None:
        self._sweeping = True
        try:
            for repository in filter(None, (self.by_name.get(name) for name in due)):
                with suppress(Refusal, StoreUnavailable):  # Each is on record.
                    await asyncio.to_thread(self.update, repository, self.engine.service(Packages).write)
        finally:
            self._sweeping = False

    def _to_change(self, commit: Commit, name: str) -> Repository:
        commit.keep(self.by_name, name, saved := commit.need(Repository, name))
        return saved


def _label(name: str) -> str:
    return f"repository/{name}"
