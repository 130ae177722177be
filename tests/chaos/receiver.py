"""The outside world of a storm: two hosts that note each action, and how many were under way together."""

import asyncio
import threading
from collections import defaultdict
from itertools import count
from typing import NamedTuple

import httpx
from aiohttp import web

from support.waiting import free_port

_WORK_SECONDS = 0.015


class Action(NamedTuple):
    agent: str
    title: str
    """Its task's."""
    part: str


class Arrival(NamedTuple):
    key: str
    """Its Idempotency-Key."""
    approved: bool
    beside: frozenset[str]
    """The titles of its agent's tasks that had a request here at the time, its own among them."""


class Receiver:
    """`idempotent` acts once for each key. `strict` acts on every request."""

    def __init__(self):
        self.arrivals = {}
        """By action."""
        self.approved = set()
        """The actions that a person has said yes to."""
        self.heard_of = set()
        """The titles of the tasks that have reached it or a person."""
        self._under_way, self._requests = defaultdict(dict), count()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._wait_for(self._listen())
        return self

    def __exit__(self, *_):
        self._wait_for(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def catch_up(self):
        """Wait until it has read what was sent before now. A new connection queues behind all that."""
        for _ in range(2):
            httpx.head(f"http://{self.strict}/", trust_env=False, verify=False, timeout=None)

    def _wait_for(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self):
        app = web.Application()
        app.router.add_post("/{agent}/{part}", self._act)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        self.strict, self.idempotent = await self._host(), await self._host()

    async def _host(self):
        await web.TCPSite(self._runner, "127.0.0.1", port := free_port()).start()
        return f"127.0.0.1:{port}"

    async def _act(self, request):
        # All of it is in the URL, so a sender that is killed between the head and the body has still acted.
        action, number = Action(**request.match_info, title=request.query["title"]), next(self._requests)
        under_way = self._under_way[action.agent]
        under_way[number] = action.title
        arrival = Arrival(request.headers["Idempotency-Key"], action in self.approved, frozenset(under_way.values()))
        self.arrivals.setdefault(action, []).append(arrival)
        self.heard_of.add(action.title)
        await asyncio.sleep(_WORK_SECONDS)
        del under_way[number]
        return web.json_response({})
