"""Keeping packages in step with git repositories.

Such a package is a link in HOME/packages to a checkout in HOME/checkouts. Replacing a link is
atomic, so a crash never leaves half of a version.
"""

import asyncio
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from wakeful.engine.commit import Commit
from wakeful.engine.packages import git
from wakeful.engine.packages.installed import Packages
from wakeful.engine.refusals import Conflict, Invalid, Problem, Refusal, no_such
from wakeful.engine.service import Service
from wakeful.store.packages import Repository

FETCH_EVERY = timedelta(minutes=5)

Write = Callable[[Callable[[Commit], object]], object]
"""Commits a change, and waits."""


class Repositories(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._saved = {each.package: each for each in commit.rows(Repository)}
        self._checkouts = self.engine.home.path / "checkouts"
        self._busy = threading.RLock()
        self._sweeping = False
        self._stopping = threading.Event()

    async def run(self) -> None:
        try:
            await asyncio.Future()
        finally:
            self._stopping.set()

    def tick(self, commit: Commit) -> None:
        if due := [name for name, each in self._saved.items() if commit.now - each.tried_at >= FETCH_EVERY]:
            commit.after_commit.append(lambda: self.engine.spawn([partial(self._sweep, due)]))

    def followed_by(self, name: str) -> Repository | None:
        """Deleting or replacing the link by hand ends the following."""
        link = self._link(name)
        return self._saved.get(name) if link.resolve().parent == (self._checkouts / name).resolve() else None

    def url_of(self, repository: Repository) -> str:
        return self.engine.vault.open(repository.sealed_url, _label(repository.package))

    def add(self, name: str, url: str, ref: str | None, write: Write) -> None:
        with self._busy:
            if self._link(name).exists():
                raise Conflict(f'There is already a package "{name}". Remove it first, or give this one a `name`.')
            with self._download(name, url, ref) as (checkout, revision):
                write(partial(self._save, name=name, url=url, ref=ref, revision=revision))
                self._point(name, checkout)
            self.engine.service(Packages).apply_now(name)

    def update(self, name: str, write: Write) -> None:
        with self._busy:
            repository = self._named(name)
            url, ref = self.url_of(repository), repository.ref
            try:
                with self._download(name, url, ref) as (checkout, revision):
                    if revision != repository.revision or not self._link(name).exists():
                        self._point(name, checkout)
                    write(partial(self._save, name=name, url=url, ref=ref, revision=revision))
            except Invalid as refusal:
                write(partial(self._note_failure, name=name, why=refusal.problems[0].message))
                raise

    def remove(self, name: str, write: Write) -> None:
        with self._busy:
            self._named(name)
            self._link(name).unlink()
            self._forget(name, write)
            self.engine.service(Packages).apply_now(name)

    def _named(self, name: str) -> Repository:
        if repository := self.followed_by(name):
            return repository
        if self._link(name).exists():
            raise Conflict(f'"{name}" came from no repository. To remove it, take away {self._link(name)}.')
        raise no_such("package", name, self._saved.copy())

    def _link(self, name: str) -> Path:
        return self.engine.service(Packages).folder / name

    @contextmanager
    def _download(self, name: str, url: str, ref: str | None) -> Iterator[tuple[Path, str]]:
        """A new checkout and its commit. Afterwards, only the checkout that is linked to is kept."""
        folder = self._checkouts / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            checkout = Path(mkdtemp(dir=folder))
            yield checkout, git.download(url, ref, checkout, self._stopping)
        except (git.GitFailed, OSError) as failure:
            raise Invalid.of(Problem("url", f"The repository cannot be fetched. {failure}")) from None
        finally:
            for each in folder.glob("*"):
                if each.resolve() != self._link(name).resolve():
                    shutil.rmtree(each, ignore_errors=True)

    def _point(self, name: str, checkout: Path) -> None:
        draft = self._link(f".{name}")
        draft.unlink(missing_ok=True)
        draft.symlink_to(".." / checkout.relative_to(self.engine.home.path))
        draft.replace(self._link(name))

    async def _sweep(self, due: list[str]) -> None:
        if not self._sweeping:
            self._sweeping = True
            try:
                for name in due:
                    await asyncio.to_thread(self._follow, name)
            finally:
                self._sweeping = False

    def _follow(self, name: str) -> None:
        def write(change: Callable[[Commit], object]) -> None:
            self.engine.submit(change).result()

        with self._busy, suppress(Refusal):  # It is on record.
            if self.followed_by(name):
                self.update(name, write)
            elif name in self._saved:
                self._forget(name, write)

    def _forget(self, name: str, write: Write) -> None:
        def delete(commit: Commit) -> None:
            commit.delete(commit.need(Repository, name))
            commit.keep(self._saved, name, None)

        write(delete)
        shutil.rmtree(self._checkouts / name, ignore_errors=True)

    def _save(self, commit: Commit, name: str, url: str, ref: str | None, revision: str) -> None:
        sealed, now = self.engine.vault.seal(url, _label(name)), commit.now
        new = Repository(package=name, sealed_url=sealed, ref=ref, revision=revision, fetched_at=now, tried_at=now)
        saved = commit.get(Repository, name) or commit.add(new)
        vars(saved).update(vars(new))
        commit.keep(self._saved, name, saved)

    def _note_failure(self, commit: Commit, name: str, why: str) -> None:
        saved = commit.need(Repository, name)
        saved.tried_at, saved.error = commit.now, why
        commit.keep(self._saved, name, saved)


def _label(name: str) -> str:
    return f"repository/{name}"
