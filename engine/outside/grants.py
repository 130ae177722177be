"""Keeping OAuth2 secrets alive: a token is renewed before it expires, by one request at a time.

A provider may take each refresh token only once, so renewing is a chore.
"""

import asyncio
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from wakeful.engine import journal
from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.outside import tokens
from wakeful.engine.outside.secrets import Grant, OpenSecret
from wakeful.engine.refusals import Refusal
from wakeful.engine.service import Service
from wakeful.engine.work.outcomes import Failed
from wakeful.store.errors import StoreUnavailable

V = TypeVar("V")

EXPIRED = "secret.expired"

_BETWEEN_TRIES = timedelta(minutes=1)
_SECONDS_BETWEEN_LOOKS = 0.1


class Grants(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._renewals: dict[str, asyncio.Task[Failed | None]] = {}
        self._next_try: dict[str, datetime] = {}
        """After a renewal that failed, and while the old token may still do."""
        self._loop: Future[asyncio.AbstractEventLoop] = Future()

    def review(self, agent: Agent) -> Iterator[str]:
        secrets = filter(None, map(self.engine.secrets.by_name.get, agent.secrets))
        return filter(None, map(_why_unusable, secrets))

    def tick(self, commit: Commit) -> None:
        """A person's grant is renewed even while unused: it might lapse, and its death should be known early."""
        for name, secret in self.engine.secrets.by_name.items():
            if secret.state == "connected" and _needs_a_person(secret) and self._is_due(secret, commit.now):
                commit.after_commit.append(partial(self.engine.spawn, [partial(self._keep_alive, name)]))

    async def run(self) -> None:
        self._loop.set_result(asyncio.get_running_loop())
        try:
            await asyncio.Event().wait()
        finally:
            # The provider may have spent the refresh token already, and its successor must not be lost.
            await asyncio.gather(*self._renewals.values(), return_exceptions=True)

    async def fresh(self, secret: OpenSecret, *, refused: bool = False) -> OpenSecret:
        """The secret with a token that is good. With `refused`, a receiver has just turned its present one down."""
        if not secret.oauth:
            return secret
        name, latest, now = secret.saved.name, self._latest(secret), self.engine.clock()
        is_spent = (refused and latest.value == secret.value and _can_renew(latest)) or _has_run_out(latest, now)
        # A renewal under way has put its tokens in memory before they are committed.
        if is_spent or self._is_due(latest, now) or name in self._renewals:
            failure = await self._renew(latest)
            latest = self._latest(secret)
            if failure and is_spent:
                why = f'The secret "{name}" could not get a token. {failure.why}'
                raise Failed(why, failure.passing, failure.retry_after)
            if not latest.value:
                raise _changed(name)
        return latest

    def renew_now(self, secret: OpenSecret) -> Failed | None:
        return self.wait_for(self._renew(secret))

    def wait_for(self, work: Coroutine[Any, Any, V]) -> V:
        """Do it on the engine's loop, from any other thread."""
        return asyncio.run_coroutine_threadsafe(work, self._loop.result()).result()

    def _latest(self, lent: OpenSecret) -> OpenSecret:
        latest = self.engine.secrets.named(lent.saved.name)
        if latest.terms != lent.terms:
            raise _changed(lent.saved.name)
        if why := _why_unusable(latest):
            raise Failed(why)
        return latest

    def _is_due(self, secret: OpenSecret, now: datetime) -> bool:
        if not (grant := secret.contents.grant):
            return False
        due = grant.renew_at if _can_renew(secret) else grant.expires_at
        return due is not None and max(due, self._next_try.get(secret.saved.name, due)) <= now

    async def _keep_alive(self, name: str) -> None:
        with suppress(Failed, Refusal, StoreUnavailable):
            if self._is_due(secret := self.engine.secrets.named(name), self.engine.clock()):
                await self.fresh(secret)

    async def _renew(self, secret: OpenSecret) -> Failed | None:
        name = secret.saved.name
        if name not in self._renewals:
            self._renewals[name] = asyncio.create_task(self._ask_in_turn(secret))
        # A run that times out must not take a new refresh token with it.
        return await asyncio.shield(self._renewals[name])

    async def _ask_in_turn(self, secret: OpenSecret) -> Failed | None:
        name, chores = secret.saved.name, self.engine.chores
        try:
            while not await self.engine.insist(partial(chores.claim, name=_chore(name))):
                if not self.engine.dispatcher.open:
                    return Failed("The server is stopping.", passing=True)
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            try:
                # Another node may have renewed it meanwhile, or found it dead.
                if (latest := self._unchanged(secret)) is None:
                    return None
                if latest.saved.why_dead and not secret.saved.why_dead:
                    return tokens.Denied(latest.saved.why_dead)
                return await self._ask(latest)
            finally:
                await self.engine.insist(partial(chores.release, name=_chore(name)))
        finally:
            del self._renewals[name]

    async def _ask(self, secret: OpenSecret) -> Failed | None:
        name = secret.saved.name
        try:
            grant = await self._exchange(secret)
            await self.engine.insist(partial(self._keep, secret, grant))
            self._next_try.pop(name, None)
        except tokens.Denied as denial:
            await self.engine.insist(partial(self._bury, secret, denial.why))
            return denial
        except Failed as failure:
            self._next_try[name] = self.engine.clock() + max(_BETWEEN_TRIES, failure.retry_after or _BETWEEN_TRIES)
            return failure
        return None

    async def _exchange(self, secret: OpenSecret) -> Grant:
        if not _needs_a_person(secret):
            return await tokens.exchange(self.engine, secret, "client_credentials")
        if (grant := secret.contents.grant) and grant.refresh_token:
            if self.engine.service(Restored).unresumed:
                why = "This server is restored and not yet resumed, and the original may still need the refresh token."
                raise Failed(why, passing=True)
            return await tokens.exchange(self.engine, secret, "refresh_token", refresh_token=grant.refresh_token)
        raise tokens.Denied("Its token has expired, and the provider gave no refresh token.")

    def _keep(self, secret: OpenSecret, grant: Grant, commit: Commit) -> None:
        """Even if this node has lost the chore: nobody else has the new refresh token."""
        if self._unchanged(secret):
            self.engine.secrets.keep_grant(commit, secret.saved.name, grant)

    def _bury(self, secret: OpenSecret, why: str, commit: Commit) -> None:
        name, latest = secret.saved.name, self._unchanged(secret)
        if not latest or latest.contents.given != secret.contents.given or not self.engine.chores.holds(_chore(name)):
            return
        self.engine.secrets.mark_dead(commit, name, why)
        if latest.state != "dead":
            body = journal.Body.of({"secret": name, "why": why})
            journal.publish(commit, EXPIRED, body, source="engine", actor="engine", title=name, detail=why)

    def _unchanged(self, secret: OpenSecret) -> OpenSecret | None:
        """It as it is now, unless it has been deleted, changed or connected again since."""
        latest = self.engine.secrets.by_name.get(secret.saved.name)
        is_same = latest and (latest.terms, latest.contents.grant) == (secret.terms, secret.contents.grant)
        return latest if is_same else None


def _chore(name: str) -> str:
    return f"grant:{name}"


def _changed(name: str) -> Failed:
    return Failed(f'The secret "{name}" was changed while it was in use.', passing=True)


def _needs_a_person(secret: OpenSecret) -> bool:
    return bool(secret.oauth and secret.oauth.authorize_url)


def _can_renew(secret: OpenSecret) -> bool:
    return not _needs_a_person(secret) or bool(secret.contents.grant and secret.contents.grant.refresh_token)


def _has_run_out(secret: OpenSecret, now: datetime) -> bool:
    grant = secret.contents.grant
    return grant is None or (grant.expires_at is not None and grant.expires_at <= now)


def _why_unusable(secret: OpenSecret) -> str | None:
    name = secret.saved.name
    if secret.state == "dead":
        return f'The secret "{name}" is dead. {secret.saved.why_dead} Connect it again, or give it a new value.'
    return f'The secret "{name}" is not connected yet. Connect it.' if secret.state == "not_connected" else None
