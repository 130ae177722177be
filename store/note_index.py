"""Ranked search over notes, on SQLite's FTS5: the same whichever database holds them.

The index is a cache in a file. Nothing writes to it but a search, which first adds the revisions that it lacks.
So it costs nothing at start or in a commit, and it is built again if it is lost, damaged or another store's.
"""

import logging
import sqlite3
import threading
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from wakeful.store import knowledge, words
from wakeful.store.errors import StoreUnavailable
from wakeful.store.knowledge import Note, Revision
from wakeful.store.reader import Reader
from wakeful.store.rows import digest

_FORMAT = "1"
_KEY_WEIGHT = 4
_ADDED_AT_ONCE = 2000
_MOST_WORDS_READ = 2000
_MOST_WORDS_RANKED = 32
_COMMON = 100
"""A word's notes are counted only this far."""

_TABLES = """
    CREATE VIRTUAL TABLE IF NOT EXISTS note USING fts5(domain, key, text, tokenize = 'porter ascii');
    CREATE TABLE IF NOT EXISTS progress (revision INTEGER NOT NULL, proof TEXT NOT NULL);
"""
_COUNT = f"SELECT count(*) FROM (SELECT 1 FROM note(?) LIMIT {_COMMON})"
_RANK = f"SELECT rowid FROM note(?) ORDER BY bm25(note, 0, {_KEY_WEIGHT}, 1), rowid DESC LIMIT ?"

log = logging.getLogger(__name__)


class NoteIndex:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

    def search(self, reader: Reader, domains: Collection[str], query: str, limit: int) -> list[Note]:
        """The notes that have any of the query's words, the best first.

        The reader must not have been used yet: a snapshot older than the index would look like another store.
        """
        if not domains or not (asked := words.asked_by(query)[:_MOST_WORDS_READ]):
            return []
        with self._lock:
            try:
                best = self._best(reader, domains, asked, limit)
            except sqlite3.OperationalError as error:
                raise StoreUnavailable(f"The search index, {self._path}, cannot be used: {error}.") from error
            except sqlite3.DatabaseError as error:
                log.warning("The search index is being built again: %s", error)
                self._path.unlink()
                best = self._best(reader, domains, asked, limit)
        return knowledge.in_order(reader, best)

    def _best(self, reader: Reader, domains: Collection[str], asked: list[str], limit: int) -> list[int]:
        self._path.touch(0o600)
        with closing(sqlite3.connect(self._path)) as index:
            index.executescript(_TABLES)
            _catch_up(index, reader)
            within = f"domain: ({_any_of([digest(each) for each in domains])}) AND {{key text}}: "
            if len(asked) > _MOST_WORDS_RANKED and not (asked := _rarest(index, within, asked)):
                return []
            return [note for (note,) in index.execute(_RANK, (f"{within}({_any_of(asked)})", limit))]


def _catch_up(index: sqlite3.Connection, reader: Reader) -> None:
    last, proof = index.execute("SELECT revision, proof FROM progress").fetchone() or (0, None)
    if proof != _proof_of(reader.get(Revision, last)):
        raise sqlite3.DatabaseError("it was made from another store, or by another release")
    while revisions := knowledge.revisions_after(reader, last, _ADDED_AT_ONCE):
        latest, last = {each.note: each for each in revisions}, revisions[-1].id
        rows = (
            (note, digest(each.domain), " ".join(words.held_by(each.key)), " ".join(words.held_by(each.text)))
            for note, each in latest.items()
            if each.text
        )
        with index:
            index.executemany("DELETE FROM note WHERE rowid = ?", ((note,) for note in latest))
            index.executemany("INSERT INTO note (rowid, domain, key, text) VALUES (?, ?, ?, ?)", rows)
            index.execute(
                "REPLACE INTO progress (rowid, revision, proof) VALUES (1, ?, ?)", (last, _proof_of(revisions[-1]))
            )


def _proof_of(revision: Revision | None) -> str | None:
    if revision is None:
        return None
    return digest(_FORMAT, revision.domain, revision.key, revision.text or "", revision.time.isoformat())


def _rarest(index: sqlite3.Connection, within: str, asked: list[str]) -> list[str]:
    """The words of a long text that say most about which notes it concerns."""
    counts = {word: index.execute(_COUNT, (within + _any_of([word]),)).fetchone()[0] for word in asked}
    return sorted(filter(counts.get, counts), key=counts.__getitem__)[:_MOST_WORDS_RANKED]


def _any_of(terms: list[str]) -> str:
    # A word holds no quote, so no query is read as FTS5's own syntax.
    return " OR ".join(f'"{each}"' for each in terms)
