"""Knowing, with no query, that a key is new. Nearly every sender's id is, and asking DuckDB costs 3 ms a commit."""

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from wakeful.store.changes import Changes
from wakeful.store.databases.base import Database
from wakeful.store.errors import StoreUnavailable
from wakeful.store.tasks import Once

_BITS = 2**27
"""Of new keys, one in a thousand is asked about when two million are stored, and one in fifty at ten million."""
_KEYS_AT_ONCE = 30_000
_RESTS = 20
"""Times as long as it has worked, so that filling it does not slow a server that starts into a flood."""

log = logging.getLogger(__name__)


class Sieve:
    """A Bloom filter of the keys in `once`, for a store that no other node writes. Only the writer calls it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._bits = bytearray()
        self._adding = threading.Lock()
        self._is_whole = False
        self._closed = threading.Event()
        self._filling = threading.Thread(target=self._fill, name="wakeful-sieve", daemon=True)

    def surely_lacks(self, table: sa.Table, key: object) -> bool:
        if table is not Once.table or not self._is_whole:
            return False
        return not all(self._bits[at // 8] >> at % 8 & 1 for at in _places(key))

    def follow(self, written: Iterable[Changes]) -> None:
        """Before they commit. A key that then does not only costs a query."""
        for each in written:
            if each.shape.table is Once.table and not self._database.is_shared:
                if not self._bits:
                    self._bits = bytearray(_BITS // 8)
                    self._filling.start()
                self._add(each.added)

    def close(self) -> None:
        self._closed.set()
        if self._bits:
            self._filling.join()

    def _add(self, keys: Iterable[object]) -> None:
        with self._adding:
            for key in keys:
                for at in _places(key):
                    self._bits[at // 8] |= 1 << at % 8

    def _fill(self) -> None:
        """With the keys from before this writer's first."""
        try:
            parts = self._read(sa.select(sa.func.count(Once.c.key)))[0] // _KEYS_AT_ONCE + 1
            rest = 0.0
            for part in range(parts):
                if self._closed.wait(rest):
                    return
                began = time.monotonic()
                self._add(self._read(sa.select(Once.c.key).where(sa.func.hash(Once.c.key) % parts == part)))
                rest = _RESTS * (time.monotonic() - began)
            self._is_whole = True
        except (StoreUnavailable, sa.exc.DBAPIError) as error:
            log.warning("Every key will be looked up until the next start: %s", error)

    def _read(self, query: sa.Executable) -> Sequence[Any]:
        with self._database.reading() as connection:
            return connection.scalars(query).all()


def _places(key: object) -> tuple[int, int]:
    rest, first = divmod(hash(key), _BITS)
    return first, rest % _BITS
