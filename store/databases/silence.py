"""Noticing that PostgreSQL has gone silent, with the socket still open.

TCP's keepalives do not see past a proxy, and a plain timeout would end a long statement or a wait for a lock.
So a connection that has had no reply for a while asks, over a new one, whether its statement is being worked on.
"""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen
from psycopg.pq import TransactionStatus

V = TypeVar("V")

PATIENCE_SECONDS = 5

Backend = tuple[int, datetime]
"""Its process id, and when it started, since ids are used again."""

# Asked for, since a pooler makes up the id in the handshake.
_WHO_IS_THERE = "SELECT pid, backend_start FROM pg_stat_get_activity(pg_backend_pid())"
_THE_BACKEND = "FROM pg_stat_activity WHERE pid = %s AND backend_start = %s"
# One that waits on its client is not working, even if it counts as active.
_IS_WORKING = f"SELECT 1 {_THE_BACKEND} AND wait_event_type IS DISTINCT FROM 'Client'"
_END = f"SELECT pg_terminate_backend(pid) {_THE_BACKEND}"


def notice_silence(engine: sa.Engine) -> None:
    given_up: set[Backend] = set()

    @sa.event.listens_for(engine, "do_connect")
    def connect(dialect: object, record: object, args: list[Any], options: dict[str, Any]) -> _Watchful:
        open_one = partial(_Watchful.connect, *args, **options)
        with (connection := open_one()).transaction():
            (backend,) = connection.execute(_WHO_IS_THERE)
            # They may never have heard that we left, and would hold their locks for ever.
            for each in given_up.copy():
                connection.execute(_END, each)
                given_up.discard(each)
        connection.is_working = partial(_is_working, backend, open_one)
        connection.on_giving_up = partial(given_up.add, backend)
        return connection


def _is_working(backend: Backend, open_one: Callable[[], "_Watchful"]) -> bool:
    try:
        with open_one() as other:
            return bool(other.execute(_IS_WORKING, backend).fetchone())
    except psycopg.OperationalError:
        return False


class _Watchful(psycopg.Connection[tuple[Any, ...]]):
    is_working: Callable[[], bool] = staticmethod(lambda: False)
    on_giving_up: Callable[[], None] = staticmethod(lambda: None)

    def wait(self, gen: PQGen[V], *args: Any, **options: Any) -> V:
        return super().wait(self._watched(gen), *args, **options)

    def _watched(self, exchange: PQGen[V]) -> PQGen[V]:
        """psycopg resumes it whenever the socket is ready, and several times a second when it is not."""
        heard_at, doubted = time.monotonic(), False
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                if ready or self.pgconn.transaction_status != TransactionStatus.ACTIVE:
                    heard_at, doubted = time.monotonic(), False
                elif doubted:  # Only after one more look: the reply may have come while the question was asked.
                    self.on_giving_up()
                    self.close()
                    raise psycopg.OperationalError("PostgreSQL has stopped answering.")
                elif time.monotonic() - heard_at > PATIENCE_SECONDS:
                    doubted = not self.is_working()
                    heard_at = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as done:
            result: V = done.value
            return result
