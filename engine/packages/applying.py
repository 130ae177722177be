"""Making the server match a package's contents, through the ops that a form would call: all of it, or none."""

from collections.abc import Iterable
from typing import Any

from wakeful.engine import agents, documents
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.knowledge import Domains
from wakeful.engine.ops import registry
from wakeful.engine.ops.collection import NewCollection
from wakeful.engine.ops.ingress import NewIngress
from wakeful.engine.ops.registry import Writing
from wakeful.engine.packages.contents import Contents, Entry
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.kinds import KINDS
from wakeful.engine.packages.ownership import Ownership, actor_of
from wakeful.engine.permissions import OWNER, Caller
from wakeful.engine.records import Collections
from wakeful.engine.refusals import Conflict, Refusal
from wakeful.engine.sources.ingresses import Ingresses
from wakeful.store.packages import ShelvedSecret
from wakeful.store.records import Collection
from wakeful.store.topics import Topic


class Broken(Exception):
    """Raised in the commit, so that whatever had been applied is undone."""

    def __init__(self, faults: list[Fault]) -> None:
        super().__init__("\n".join(map(str, faults)))
        self.faults = faults


def apply(commit: Commit, package: str, contents: Contents, gone: Iterable[str] = ()) -> None:
    """What a package that has `gone` owned, and this one declares, passes to it unbroken: that is a rename."""
    ownership = commit.engine.service(Ownership)
    for key, claim in (each for other in gone for each in ownership.of(other).items()):
        if key in contents.entries:
            ownership.claim(commit, key, package, claim.document)
    _Applying(commit, package).match(contents)


class _Applying:
    def __init__(self, commit: Commit, package: str) -> None:
        self._commit, self._engine, self._package = commit, commit.engine, package
        self._ownership = commit.engine.service(Ownership)
        self._claims = self._ownership.of(package)

    def match(self, contents: Contents) -> None:
        faults = list(contents.faults)
        with self._engine.service(Domains).expecting(self._agents_after(contents)):
            for entry in contents.entries.values():
                try:
                    self._put(entry)
                except Refusal as refusal:
                    faults += entry.faults(refusal)
        if faults:
            raise Broken(faults)
        for key in sorted(self._claims.keys() - contents.entries.keys()):
            self._take_away(*key.split("/", 1))
            self._ownership.release(self._commit, key)

    def _agents_after(self, contents: Contents) -> dict[str, Agent | None]:
        owned = dict.fromkeys(key.removeprefix("agent/") for key in self._claims if key.startswith("agent/"))
        declared = (entry.declared for entry in contents.entries.values())
        return owned | {each.name: each for each in declared if isinstance(each, Agent)}

    def _put(self, entry: Entry) -> None:
        claim, document = self._claims.get(entry.key), entry.declared.document()
        if claim and documents.identical(claim.document, document):
            return
        if not self._ownership.owner(entry.noun, entry.name) and self._is_taken(entry):
            raise Conflict(
                f'The {entry.noun} "{entry.name}" was already made by a form or the API. Delete that, or rename this.'
            )
        if claim and entry.noun == "ingress":
            self._take_away("ingress", entry.name)
        self._call(KINDS[entry.noun].put, document)
        self._ownership.claim(self._commit, entry.key, self._package, document)

    def _is_taken(self, entry: Entry) -> bool:
        match entry.noun:
            case "agent":
                return entry.name in self._engine.roster.members
            case "ingress":
                return entry.name in self._engine.service(Ingresses).by_name
            case "topic":
                return self._commit.get(Topic, entry.name) is not None
            case "collection":
                # One that only holds records was declared by nobody.
                found = self._commit.get(Collection, entry.name)
                return bool(found and (found.description or found.json_schema))

    def _take_away(self, noun: str, name: str) -> None:
        if noun == "ingress":
            self._shelve(name)
        paused = noun == "agent" and name in self._engine.roster.paused
        # A collection loses its description and schema, and keeps its records.
        self._call("collection/put" if noun == "collection" else f"{noun}/delete", {"name": name})
        if paused:  # Should it come back, the operator's switch still holds.
            agents.set_switch(self._commit, name, paused=True)

    def _call(self, name: str, document: dict[str, Any]) -> None:
        op, caller = registry.named(name), Caller(actor_of(self._package), OWNER.permissions)
        writing, args = Writing(self._engine, caller, self._commit), op.accept(caller, document)
        match args:
            case NewCollection():  # Its op commits by itself.
                op.audited_change(writing, args, lambda _: self._define(args))
            case NewIngress():  # Its op would make up a token, and nobody would ever see it.
                op.audited_change(writing, args, lambda _: self._open(args))
            case _:
                op.write(writing, args)

    def _define(self, declared: NewCollection) -> None:
        collections = self._engine.service(Collections)
        collections.define(self._commit, declared.name, declared.description, declared.json_schema, checked={})

    def _open(self, declared: NewIngress) -> None:
        secret = None
        if shelved := self._commit.get(ShelvedSecret, self._shelf(declared.name, declared.scheme)):
            secret = self._engine.vault.open(shelved.sealed, shelved.key)
            self._commit.delete(shelved)
        self._engine.service(Ingresses).create(self._commit, declared.name, declared.scheme, secret)

    def _shelve(self, name: str) -> None:
        ingress = self._engine.service(Ingresses).named(name)
        if ingress.secret:
            key = self._shelf(name, ingress.saved.scheme)
            self._commit.add(ShelvedSecret(key=key, sealed=self._engine.vault.seal(ingress.secret, key)))

    def _shelf(self, name: str, scheme: str) -> str:
        """A secret is good for one scheme only."""
        return f"package/{self._package}/ingress/{name}/{scheme}"
