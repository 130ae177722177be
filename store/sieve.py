"""Knowing, with no query, that a key is new. Nearly every sender's id is, and asking DuckDB costs 3 ms a commit."""

import logging
import threading
from collections.abc import Iterable

import sqlalchemy as sa

from wakeful.store.changes import Changes
from wakeful.store.databases.base import Database
from wakeful.store.errors import StoreUnavailable
from wakeful.store.tasks import Once

_BITS = 2**27
"""Of new keys, one in a thousand is asked about when two million are stored, and one in fifty at ten million."""
_KEYS_AT_ONCE = 2000

log = logging.getLogger(__name__)


class Sieve:
    """A Bloom filter of the keys in `once`, for a store that no other node writes. Only the writer calls it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._bits = bytearray()
        self._adding = threading.Lock()
        self._is_whole = self._is_closed = False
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
        self._is_closed = True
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
            with self._database.reading() as connection:
                for keys in connection.scalars(sa.select(Once.c.key)).partitions(_KEYS_AT_ONCE):
                    if self._is_closed:
                        return
                    self._add(keys)
            self._is_whole = True
        except (StoreUnavailable, sa.exc.DBAPIError) as error:
            log.warning("Every key will be looked up until the next start: %s", error)


def _places(key: object) -> tuple[int, int]:
    rest, first = divmod(hash(key), _BITS)
    return first, rest % _BITS
