"""The outboxes, in memory, each with its password."""

from dataclasses import dataclass, field
from datetime import datetime

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.email import Outbox
from wakeful.engine.refusals import Invalid, NotFound, no_such
from wakeful.engine.service import Service
from wakeful.store.outboxes import SavedOutbox


@dataclass(frozen=True)
class OpenOutbox:
    declared: Outbox
    password: str | None = field(repr=False)
    saved_at: datetime


class Outboxes(Service):
    mirrors = (SavedOutbox,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name: dict[str, OpenOutbox] = {}

    def load(self, commit: Commit) -> None:
        rows = commit.rows(SavedOutbox)
        for name in self.by_name.keys() - {each.name for each in rows}:
            self._forget(commit, name)
        for saved in rows:
            self._keep(commit, saved)

    def named(self, name: str | None) -> OpenOutbox:
        """With no name, the only one."""
        known = self.by_name.copy()
        if name is None and len(known) > 1:
            raise Invalid(f"There are several outboxes. Name one in `outbox`: {', '.join(sorted(known))}.")
        if found := known.get(name or next(iter(known), "")):
            return found
        if name is None:
            raise NotFound("There is no outbox to send email by. Make one under Connections, or with outbox/put.")
        raise no_such("outbox", name, known)

    def put(self, commit: Commit, declared: Outbox, password: str | None) -> OpenOutbox:
        name = declared.name
        if old := commit.get(SavedOutbox, name):
            commit.delete(old)
        sealed = self.engine.vault.seal(password, _label(name)) if password else None
        saved = SavedOutbox(name=name, declaration=declared.document(), sealed_password=sealed, saved_at=commit.now)
        self._keep(commit, commit.add(saved))
        return self.by_name[name]

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(SavedOutbox, self.named(name).declared.name))
        self._forget(commit, name)

    def _forget(self, commit: Commit, name: str) -> None:
        commit.keep(self.by_name, name, None)
        self.engine.masks.keep(commit, f"password of {name}", [])

    def _keep(self, commit: Commit, saved: SavedOutbox) -> None:
        sealed = saved.sealed_password
        password = self.engine.vault.open(sealed, _label(saved.name)) if sealed else None
        self.engine.masks.keep(commit, f"password of {saved.name}", [password])
        commit.keep(self.by_name, saved.name, OpenOutbox(Outbox.parse(saved.declaration), password, saved.saved_at))


def _label(name: str) -> str:
    return f"outbox/{name}"
