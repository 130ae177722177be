"""Ops on knowledge: notes, by domain and key."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Text
from wakeful.engine.declarations.values import Name
from wakeful.engine.knowledge import LONGEST_QUERY, Domains, revise
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Id, Listing, Page, View, page_of_rows, page_of_views
from wakeful.engine.refusals import Conflict, NotFound
from wakeful.store import knowledge
from wakeful.store.knowledge import Note, Revision
from wakeful.store.reader import Reader

LONGEST_KEY = 200
LONGEST_NOTE = 20_000


def _one_line(key: str) -> str:
    if not (words := " ".join(key.split())) or "\0" in words:
        raise ValueError('A key is a few words that name the note, as in "refund policy".')
    return words


Key = Annotated[Text, Field(max_length=LONGEST_KEY), AfterValidator(_one_line)]


class InDomain(Declared):
    domain: Name
    """Inside a task, the default is the agent's own."""


class NoteName(InDomain):
    key: Key
    """What the note is about, in a few words."""


class AtVersion(NoteName):
    if_version: int | None = Field(None, ge=0)
    """Refuse with 409 unless the note is still at this version. 0 means that there is no such note."""


class NewNote(AtVersion):
    text: Annotated[Text, Field(min_length=1, max_length=LONGEST_NOTE)]


class NoteListing(Listing, InDomain):
    pass


class History(Listing, InDomain):
    key: Key | None = None
    """Default: every note in the domain."""


class Search(Declared):
    query: Annotated[Text, Field(max_length=LONGEST_QUERY)]
    """Plain words. A note need not have them all."""
    domain: Name | None = None
    """Default: every domain that the caller may read."""
    limit: int = Field(10, ge=1, le=100)


class NoteView(View):
    domain: str
    key: str
    text: str
    version: int
    updated_at: datetime
    updated_by: str


class Found(View):
    items: list[NoteView]
    """The best first."""


class RevisionView(View):
    key: str
    version: int
    text: str | None
    """Null where the note was deleted."""
    time: datetime
    actor: str
    task: Id | None


class DomainView(View):
    name: str
    owner: str | None
    """The agent that keeps it, if one does."""
    readers: list[str]
    """The agents that name it in `knowledge.reads`."""
    notes: int


@op("knowledge/put", scope="domain", for_agents=True, audited=False)
def put(call: Writing, args: NewNote) -> NoteView:
    """Keep a note for later, or replace the one with that key. Its earlier versions are kept."""
    _require_version(knowledge.find(call.commit, args.domain, args.key), args)
    return NoteView.of(revise(call.commit, args.domain, args.key, args.text, call.caller.actor, call.task))


@op("knowledge/get", scope="domain", for_agents=True, by_key=True)
def get(call: Reading, args: NoteName) -> NoteView:
    """One note."""
    return NoteView.of(_existing(call.reader, args))


@op("knowledge/delete", scope="domain", for_agents=True, audited=False)
def delete(call: Writing, args: AtVersion) -> NoteView:
    """Delete a note, and give it as it was. Its history stays."""
    _require_version(note := _existing(call.commit, args), args)
    was = NoteView.of(note)
    revise(call.commit, args.domain, args.key, None, call.caller.actor, call.task)
    return was


@op("knowledge/list", scope="domain", for_agents=True)
def list_notes(call: Reading, listing: NoteListing) -> Page[NoteView]:
    """A domain's notes."""
    notes, after = knowledge.page(call.reader, listing.domain, list(NoteView.model_fields), listing.asked)
    return Page[NoteView](items=[NoteView.of(each) for each in notes], next=after)


@op("knowledge/history", scope="domain", for_agents=True)
def history(call: Reading, listing: History) -> Page[RevisionView]:
    """Every version of a note, or of a domain's notes, with who wrote it and when."""
    key = {"key": listing.key} if listing.key else {}
    return page_of_rows(call.reader, Revision, RevisionView, listing, domain=listing.domain, **key)


@op("knowledge/search", scope="domain", for_agents=True, narrows=True)
def search(call: Reading, args: Search) -> Found:
    """The notes that best match some words. A word in a key counts for more than one in a text."""
    domains = call.engine.service(Domains)
    readable = domains.searchable(call.caller, [args.domain] if args.domain else domains.counts.copy())
    notes = domains.index.search(call.reader, readable, args.query, args.limit)
    return Found(items=[NoteView.of(each) for each in notes])


@op("knowledge/domains")
def list_domains(call: Reading, listing: Listing) -> Page[DomainView]:
    """Every domain that an agent owns or reads, or that has had a note, by name."""
    counts, agents = (
        call.engine.service(Domains).counts.copy(),
        [m.declared for m in call.engine.roster.seen_by(call.caller)],
    )
    owners, readers = {agent.domain: agent.name for agent in agents}, defaultdict(list)
    for agent in agents:
        for name in set(agent.knowledge.reads) - {agent.domain}:
            readers[name].append(agent.name)
    views = [
        DomainView(name=name, owner=owners.get(name), readers=readers[name], notes=counts.get(name, 0))
        for name in sorted({*counts, *owners, *readers})
        if not call.engine.roster.hides_domain(name, call.caller)
    ]
    return page_of_views(call.reader, views, DomainView, listing)


def _existing(reader: Reader, args: NoteName) -> Note:
    note = knowledge.find(reader, args.domain, args.key)
    if note and note.text:
        return note
    why = f"{note.updated_by} deleted it." if note else "Search for it with knowledge/search."
    raise NotFound(f'There is no note "{args.key}" in {args.domain}. {why}')


def _require_version(note: Note | None, args: AtVersion) -> None:
    if args.if_version in (None, note.version if note and note.text else 0):
        return
    if note is None:
        raise Conflict(f'There is no note "{args.key}" in {args.domain}. To make it, leave out if_version.')
    if args.if_version == 0:
        raise Conflict(f'There is already a note "{args.key}" in {args.domain}. Read it, or choose another key.')
    raise Conflict(
        f'The note "{args.key}" is at version {note.version}, not {args.if_version}:'
        f" {note.updated_by} {'changed' if note.text else 'deleted'} it. Read it again."
    )
