"""Knowledge: who owns each domain, changing a note, and finding the notes that bear on a task."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Invalid, Problem
from wakeful.engine.service import Service
from wakeful.store import knowledge
from wakeful.store.knowledge import Note, Revision
from wakeful.store.note_index import NoteIndex
from wakeful.store.tasks import Task
from wakeful.store.turns import News

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

LONGEST_QUERY = 100_000


class Domains(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.index = NoteIndex(self.engine.home.path / "search.sqlite")
        self._coming: Mapping[str, Agent | None] = {}

    def load(self, commit: Commit) -> None:
        self.counts = knowledge.counts(commit)
        """How many notes each domain has."""

    def refresh(self, commit: Commit, news: News) -> None:
        if news.touches(Note):
            self.counts = self.counts | knowledge.counts(commit, news.keys(Note))

    def review(self, agent: Agent) -> Iterable[str]:
        now = {name: member.declared for name, member in self.engine.roster.members.copy().items()}
        others = [each for each in {**now, **self._coming}.values() if each and each.name != agent.name]
        if owner := next((each for each in others if each.domain == agent.domain), None):
            whose = "another agent" if owner.visible_to else f'the agent "{owner.name}"'
            why = (
                f'The domain "{agent.domain}" belongs to {whose}, and a domain has one owner.'
                " Name another here. To read this one, add it to knowledge.reads."
            )
            raise Invalid.of(Problem("knowledge.domain", why))
        known = {agent.domain, *self.counts.copy(), *(each.domain for each in others)}
        return [
            f'It reads the domain "{name}", which has no owner and no notes.'
            for name in agent.knowledge.reads
            if name not in known
        ]

    @contextmanager
    def expecting(self, agents: Mapping[str, Agent | None]) -> Iterator[None]:
        """Review as if these agents were already saved, or deleted: those saved together may trade domains."""
        self._coming = agents
        try:
            yield
        finally:
            self._coming = {}

    def searchable(self, caller: Caller, among: Iterable[str]) -> list[str]:
        """Those of the domains that have notes, and that the caller may search."""
        held = (name for name in among if self.counts.get(name) and caller.holds(f"knowledge/search:{name}"))
        return [name for name in held if not self.engine.roster.hides_domain(name, caller)]


def bearing_on(engine: "Engine", agent: Agent, caller: Caller, text: str, limit: int) -> list[Note]:
    """The notes of the agent's domains that have most to do with a text, the best first. It blocks."""
    domains = engine.service(Domains)
    if not (readable := domains.searchable(caller, {agent.domain, *agent.knowledge.reads})):
        return []
    with engine.store.reading() as reader:
        return domains.index.search(reader, readable, text[:LONGEST_QUERY], limit)


def revise(commit: Commit, domain: str, key: str, text: str | None, actor: str, task: Task | None) -> Note:
    """Give a note its next version, unless it already reads so. No text deletes it."""
    note = knowledge.find(commit, domain, key) or commit.add(
        Note(address=knowledge.address_of(domain, key), domain=domain, key=key, text="", version=0)
    )
    if note.text == text:
        return note
    counts = commit.engine.service(Domains).counts
    commit.keep(counts, domain, counts.get(domain, 0) + bool(text) - bool(note.text))
    note.text, note.version, note.updated_at, note.updated_by = text or "", note.version + 1, commit.now, actor
    # Any agent may hear the event, so the text is not in it.
    which: dict[str, Any] = {"domain": domain, "key": key, "version": note.version}
    commit.add(Revision(note=note.id, text=text, time=commit.now, actor=actor, task=task.id if task else None, **which))
    topic = "knowledge.stored" if text else "knowledge.deleted"
    # It is the owner's event whoever wrote, so only those who see that agent see it.
    owners = (each.name for each in commit.engine.roster.members.values() if each.declared.domain == domain)
    whose = journal.caused_by(task) | {"agent": next(owners, None)}
    journal.publish(commit, topic, journal.Body.of(which), source="knowledge", actor=actor, **whose)
    return note
