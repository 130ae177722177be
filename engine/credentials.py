"""Tokens: the owner's, API keys, one-time links and invitations, and the sessions that those open.

A token says only who holds it. What they may do is worked out at each call, so a change holds at once.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wakeful.engine import mirrors
from wakeful.engine.commit import Commit
from wakeful.engine.home import Home, write_private
from wakeful.engine.permissions import OWNER, Caller
from wakeful.engine.refusals import Unauthenticated
from wakeful.engine.service import Service
from wakeful.engine.team.people import Team
from wakeful.store.credentials import Credential, CredentialKind
from wakeful.store.turns import News

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

KEY = "key:"
BEARERS = ("key", "owner")
"""The kinds that programs send, and that no browser holds."""

_OF_EVERY_SESSION = ("login/list", "login/revoke")
_USE_SAVED_EVERY = timedelta(minutes=10)
_UNKNOWN = "That token is not known here, or has been revoked."


class Credentials:
    """Every credential, in memory so that no request waits on the store to be recognised."""

    _engine: "Engine"

    def __init__(self) -> None:
        self._by_hash: dict[str, Credential] = {}
        self.keys: dict[str, Credential] = {}
        """By actor."""
        self._used_at: dict[str, datetime] = {}
        self._use_unsaved: set[str] = set()

    def load(self, commit: Commit, home: Home) -> None:
        self._engine = commit.engine
        for credential in commit.rows(Credential):
            # An expired key stays, so that it can say so; and an owner token, so that no restart brings it back.
            if credential.kind not in BEARERS and is_expired(credential, commit.now):
                commit.delete(credential)
            else:
                self._keep(commit, credential, credential)
        self._take_in_owner_token(commit, home)

    def refresh(self, commit: Commit, news: News) -> None:
        changed = mirrors.changed(commit, news, Credential, self._by_hash)
        # Those that are gone come first, since a new key may have the name of one.
        for hashed, credential in changed.items():
            if credential is None and hashed in self._by_hash:
                self._forget(commit, self._by_hash[hashed])
        for credential in filter(None, changed.values()):
            self._keep(commit, credential, credential)

    def all(self) -> list[Credential]:
        """The newest first."""
        return sorted(self._by_hash.copy().values(), key=lambda each: each.created_at)[::-1]

    def last_use(self, credential: Credential) -> datetime | None:
        return max(filter(None, (self._used_at.get(credential.hash), credential.used_at)), default=None)

    def require(self, token: str, kind: CredentialKind, now: datetime) -> Caller:
        hashed = _hash(token)
        credential = self._by_hash.get(hashed)
        if credential is None or credential.kind not in (BEARERS if kind == "key" else [kind]):
            raise Unauthenticated(_UNKNOWN)
        if credential.kind == "owner" and credential.expires_at:
            raise Unauthenticated("That owner token has been revoked or replaced. Its server makes a new one at start.")
        if is_expired(credential, now):
            raise Unauthenticated(f"That {kind} expired at {credential.expires_at:%Y-%m-%dT%H:%M:%SZ}. Make a new one.")
        caller = self._acting_as(credential.actor)
        self._used_at[hashed] = now
        if credential.used_at is None or now - credential.used_at >= _USE_SAVED_EVERY:
            self._use_unsaved.add(hashed)
        return _in_a_browser(caller) if kind == "session" else caller

    def caller(self, token: str, kind: CredentialKind, now: datetime) -> Caller | None:
        with suppress(Unauthenticated):
            return self.require(token, kind, now)
        return None

    def issue(
        self, commit: Commit, kind: CredentialKind, actor: str, lasts: timedelta | None, by: str | None, **columns: Any
    ) -> tuple[str, Credential]:
        """A new token. If it is made `by` a key, it ends when that key does."""
        parent = self._key(by) if by and by.startswith(KEY) else None
        ends = filter(None, [commit.now + lasts if lasts else None, parent.expires_at if parent else None])
        token = _new_token()
        credential = Credential(
            hash=_hash(token),
            kind=kind,
            actor=actor,
            parent=parent.actor if parent else None,
            created_at=commit.now,
            expires_at=min(ends, default=None),
            **columns,
        )
        self._keep(commit, credential, commit.add(credential))
        return token, credential

    def redeem(self, commit: Commit, token: str, kind: CredentialKind) -> Credential | None:
        """Use a token up. Only the first to ask is given it."""
        if self.caller(token, kind, commit.now) is None:
            return None
        hashed = _hash(token)
        (credential,) = self.revoke(commit, lambda each: each.hash == hashed)
        return credential

    def revoke(self, commit: Commit, chosen: Callable[[Credential], bool]) -> list[Credential]:
        """End the chosen, and whatever was made with a key among them."""
        ended: list[Credential] = []
        ending = [each for each in self._by_hash.values() if chosen(each)]
        while ending:
            ended += ending
            for credential in ending:
                self._forget(commit, credential)
            keys = {each.actor for each in ending if each.kind == "key"}
            ending = [each for each in self._by_hash.values() if each.parent in keys]
        if ended:
            commit.delete(*(commit.need(Credential, each.hash) for each in ended))
        return ended

    def end_owner_token(self, commit: Commit, hashed: str) -> None:
        credential = commit.need(Credential, hashed)
        credential.expires_at = credential.expires_at or commit.now
        self._keep(commit, credential, credential)

    def save_uses(self, commit: Commit) -> None:
        while self._use_unsaved:
            if (hashed := self._use_unsaved.pop()) in self._by_hash:
                credential = commit.need(Credential, hashed)
                credential.used_at = self.last_use(credential)
                self._keep(commit, credential, credential)

    def _take_in_owner_token(self, commit: Commit, home: Home) -> None:
        """The home's token is whatever its file holds, and works on every node. It ends the one that was there."""
        token, last = _text_of(home.owner_token), home.owner_token.with_suffix(".hash")
        if not token or ((known := self._by_hash.get(_hash(token))) and (known.expires_at or known.kind != "owner")):
            write_private(home.owner_token, token := _new_token())
        hashed, replaced = _hash(token), _text_of(last)
        for each in self.all():
            is_this_homes = each.hash == replaced or not commit.database.is_shared
            if each.kind == "owner" and each.hash != hashed and is_this_homes:
                self.end_owner_token(commit, each.hash)
        if hashed not in self._by_hash:
            holder = f"owner.token in {self._engine.node.name}"
            credential = Credential(
                hash=hashed, kind="owner", actor=OWNER.actor, browser=holder, created_at=commit.now, expires_at=None
            )
            self._keep(commit, credential, commit.add(credential))
        if hashed != replaced:
            commit.after_commit.append(partial(write_private, last, hashed))

    def _forget(self, commit: Commit, credential: Credential) -> None:
        self._keep(commit, credential, None)
        self._used_at.pop(credential.hash, None)

    def _keep(self, commit: Commit, which: Credential, credential: Credential | None) -> None:
        commit.keep(self._by_hash, which.hash, credential)
        if which.kind == "key":
            commit.keep(self.keys, which.actor, credential)

    def _key(self, actor: str) -> Credential:
        if key := self.keys.get(actor):
            return key
        raise Unauthenticated(_UNKNOWN)

    def _acting_as(self, actor: str) -> Caller:
        if not actor.startswith(KEY):
            return self._person(actor)
        key = self._key(actor)
        holder = self._person(key.person) if key.person else self._account(str(key.account))
        if key.permissions is None:
            return replace(holder, actor=actor)
        roles = frozenset(each for each in key.roles or () if holder.is_in([each]))
        limits = () if holder.holds_everything else (holder.permissions,)
        return Caller(actor, tuple(key.permissions), limits, roles, key.person)

    def _person(self, actor: str) -> Caller:
        if caller := self._engine.service(Team).caller(actor):
            return caller
        raise Unauthenticated(f"That token acts for {actor}, who has no role now. They may need to sign in again.")

    def _account(self, name: str) -> Caller:
        if account := self._engine.roster.accounts.get(name):
            return Caller(name, tuple(account.permissions), roles=frozenset(account.roles))
        raise Unauthenticated(f'That key is of the account "{name}", which has been deleted.')


class LastUses(Service):
    """Saves when each token was last used, now and then, so that no request has to write."""

    def tick(self, commit: Commit) -> None:
        self.engine.credentials.save_uses(commit)


def is_expired(credential: Credential, now: datetime) -> bool:
    return credential.expires_at is not None and credential.expires_at <= now


def _in_a_browser(caller: Caller) -> Caller:
    """However little someone holds, they can sign out."""
    held, *limits = ((*each, *_OF_EVERY_SESSION) for each in (caller.permissions, *caller.limits))
    return replace(caller, permissions=held, limits=tuple(limits))


def _text_of(file: Path) -> str:
    return file.read_text().strip() if file.exists() else ""


def _new_token() -> str:
    return "wk_" + secrets.token_urlsafe(32)


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
