"""The heartbeat: a server that is down cannot say so, but an outside monitor can miss it."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

from pydantic import TypeAdapter

from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.declarations.values import Duration, spell
from wakeful.engine.outside import ledger
from wakeful.engine.outside.hosts import host_of
from wakeful.engine.outside.http import Answered
from wakeful.engine.refusals import Invalid, Problem, Refusal
from wakeful.engine.service import Service
from wakeful.store.errors import StoreUnavailable
from wakeful.store.heartbeat import Heartbeat

NAME = "heartbeat"

_PATIENCE = "10s"


class Heartbeats(Service):
    mirrors = (Heartbeat,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._held: dict[str, tuple[Heartbeat, HttpRequest]] = {}

    def load(self, commit: Commit) -> None:
        if saved := commit.get(Heartbeat, NAME):
            self._hold(commit, saved, self.engine.vault.open(saved.sealed_url, NAME))
        else:
            self._forget(commit)

    @property
    def current(self) -> tuple[Heartbeat, HttpRequest] | None:
        return self._held.get(NAME)

    def put(self, commit: Commit, url: str, every: timedelta) -> None:
        _request_to(url)
        sealed, spelt = self.engine.vault.seal(url, NAME), spell(every)
        fresh = Heartbeat(name=NAME, sealed_url=sealed, every=spelt, next_at=commit.now)
        saved = commit.get(Heartbeat, NAME) or commit.add(fresh)
        saved.sealed_url, saved.every, saved.next_at, saved.last_at, saved.last_error = (
            sealed,
            spelt,
            commit.now,
            None,
            None,
        )
        self._hold(commit, saved, url)
        self.tick(commit)

    def delete(self, commit: Commit) -> None:
        if saved := commit.get(Heartbeat, NAME):
            commit.delete(saved)
            self._forget(commit)

    def tick(self, commit: Commit) -> None:
        """A ping follows a commit that the clock began, so it vouches for both the clock and the store."""
        if self.engine.service(Restored).unresumed:
            return
        if self.current and self.current[0].next_at <= commit.now:
            saved, request = commit.need(Heartbeat, NAME), self.current[1]
            every = TypeAdapter(Duration).validate_python(saved.every)
            saved.next_at += every * ((commit.now - saved.next_at) // every + 1)
            commit.keep(self._held, NAME, (saved, request))
            commit.after_commit.append(partial(self.engine.spawn, [partial(self._ping, request)]))

    def _hold(self, commit: Commit, saved: Heartbeat, url: str) -> None:
        commit.keep(self._held, NAME, (saved, _request_to(url)))
        self.engine.masks.keep(commit, "heartbeat URL", [url])

    def _forget(self, commit: Commit) -> None:
        commit.keep(self._held, NAME, None)
        self.engine.masks.keep(commit, "heartbeat URL", [])

    async def _ping(self, request: HttpRequest) -> None:
        problem = self.engine.problem()
        error = f"It was held back. {problem}" if problem else await self._send(request)
        with suppress(StoreUnavailable):
            await self.engine.write(partial(self._note, request, error))

    async def _send(self, request: HttpRequest) -> str | None:
        # An owner typed the address, and no redirect is followed, so it may be a private one.
        sent = await self.engine.http.send(request, ledger.new_key(), None, public_only=False)
        if not isinstance(sent, Answered):
            return sent.why
        return None if 200 <= sent.status < 300 else f"{host_of(request.address)} answered {sent.status}."

    def _note(self, request: HttpRequest, error: str | None, commit: Commit) -> None:
        if self.current and self.current[1] == request:
            saved = commit.need(Heartbeat, NAME)
            saved.last_at, saved.last_error = commit.now, self.engine.masks.hide(error)
            commit.keep(self._held, NAME, (saved, request))


def _request_to(url: str) -> HttpRequest:
    try:
        return HttpRequest.parse({"method": "GET", "url": url, "timeout": _PATIENCE})
    except Refusal:  # Its words would quote the URL.
        why = "This is not an address to ping. Give a whole http:// or https:// URL, with no user or password."
        raise Invalid.of(Problem("url", why)) from None
