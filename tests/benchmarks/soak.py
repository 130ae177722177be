"""A steady flow of deliveries, with the console open, exports overlapping and history expiring."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from statistics import median

import cyclopts
import psutil
import psycopg

from benchmarks.harness import default_server, enter_the_race, print_table
from benchmarks.referee import FAULTS, Heat
from support import postgres
from support.cluster import cluster
from support.journey import chromium
from support.nodes import SECRET_KEY
from support.waiting import free_port

DOWNLOADERS = 2
DOWNLOAD_BYTES_A_SECOND = 500_000


class Exports:
    """Downloads the activity log again and again, slowly, so that one export is always under way."""

    def __init__(self, server):
        self._server, self._enough, self.finished = server, threading.Event(), []

    def __enter__(self):
        self._pool = ThreadPoolExecutor(DOWNLOADERS)
        self._downloaders = [self._pool.submit(self._download, 3 * turn) for turn in range(DOWNLOADERS)]
        return self

    def __exit__(self, *_):
        self._enough.set()
        self._pool.shutdown()
        for each in self._downloaders:
            each.result()

    def _download(self, delay):
        headers = {"Authorization": f"Bearer {self._server.token}"}
        while not self._enough.wait(delay):
            with self._server.http.stream("GET", "/export/activity.csv", headers=headers) as response:
                for chunk in response.raise_for_status().iter_raw():
                    if self._enough.wait(len(chunk) / DOWNLOAD_BYTES_A_SECOND):
                        return
            self.finished.append(response.num_bytes_downloaded)
            delay = 0.1


def _memory(server):
    process = psutil.Process(server.process.pid)
    return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))


def _store_size(server, database_url):
    if database_url:
        with psycopg.connect(database_url) as database:
            return database.execute("SELECT pg_database_size(current_database())").fetchone()[0]
    size = 0
    for path in server.home.rglob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def _minute(server, database_url, page, heat):
    """Its score, and the memory and the store's size at each second."""
    samples = []
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
        score = pool.submit(heat.run)
        while not score.done():
            samples.append((_memory(server), _store_size(server, database_url)))
            page.wait_for_timeout(1000)
    page.locator(".st-key-row-agent-a-racer").wait_for()
    return score.result(), samples


def _megabytes(sizes):
    return f"{median(sizes) / 10**6:,.0f} MB", f"{max(sizes) / 10**6:,.0f} MB"


def soak(*, minutes: int = 60, interval: int = 5, rate: int = 30, keep: str = "5m", on_postgres: bool = False):
    """Print the memory and the store's size for each interval. Exits 1 if any delivery went wrong.

    Parameters
    ----------
    interval
        Minutes for each row.
    rate
        Deliveries a second.
    keep
        The age at which finished history is deleted.
    on_postgres
        Use a throwaway PostgreSQL server, and not DuckDB.
    """
    rows, faults, sink_port, url = [], 0, free_port(), None
    with ExitStack() as stack:
        if on_postgres:
            postgres.SERVER = stack.enter_context(cluster()).url
            url = stack.enter_context(postgres.new_database())
        server = stack.enter_context(default_server(url)).start(WAKEFUL_SECRET_KEY=SECRET_KEY)
        enter_the_race(server, sink_port)
        server.op("retention/put", age=keep)
        page = stack.enter_context(chromium()).new_page(viewport={"width": 1280, "height": 1000})
        page.goto(server.op("login/create")["url"])
        exports, began = stack.enter_context(Exports(server)), time.monotonic()
        for done in range(0, minutes, interval):
            heats = (Heat([server.port], sink_port, 60 * rate, rate) for _ in range(min(interval, minutes - done)))
            scores, samples = zip(*(_minute(server, url, page, heat) for heat in heats), strict=True)
            memory, store = zip(*(sample for minute in samples for sample in minute), strict=True)
            faults += (wrong := sum(getattr(score, fault) for score in scores for fault in FAULTS))
            delay = f"{median(score.p50_ms for score in scores):.0f} ms"
            minute = f"{(time.monotonic() - began) / 60:.0f}"
            rows.append([minute, *_megabytes(memory), *_megabytes(store), delay, len(exports.finished), wrong])
            print(*rows[-1], sep=" | ", file=sys.stderr)
        print(server.output.partition("Sign in: ")[2].partition("\n")[2], end="", file=sys.stderr)
    print_table(
        f"{rate} deliveries a second on {'PostgreSQL' if url else 'DuckDB'}, kept for {keep}.",
        ["minute", "memory", "at most", "store", "at most", "p50", "exports so far", "went wrong"],
        rows,
    )
    sys.exit(int(faults > 0))


if __name__ == "__main__":
    cyclopts.run(soak)
