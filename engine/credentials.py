"""Tokens: the owner's, API keys, one-time sign-in links, and the sessions that links open."""

import secrets
from datetime import datetime, timedelta
from hashlib import sha256

from wakeful.engine.commit import Commit
from wakeful.engine.home import Home, write_private
from wakeful.engine.permissions import OWNER, Caller
from wakeful.store.credentials import Credential, CredentialKind

LIFETIMES: dict[CredentialKind, timedelta] = {"link": timedelta(hours=24), "session": timedelta(days=30)}


class Credentials:
    """Every live credential, in memory so that no request waits on the store to be recognised."""

    def __init__(self) -> None:
        self._by_hash: dict[str, Credential] = {}

    def load(self, commit: Commit, home: Home) -> None:
        """Read the store. The owner's token is whatever the home's file holds: delete it to get a new one."""
        if not (home.owner_token.exists() and home.owner_token.read_text().strip()):
            write_private(home.owner_token, _new_token())
        for credential in commit.rows(Credential):
            if _expired(credential, commit.now):
                commit.delete(credential)
            else:
                self._by_hash[credential.hash] = credential
        owner = _credential(home.owner_token.read_text().strip(), "key", OWNER, commit.now)
        self._by_hash[owner.hash] = owner

    def caller(self, token: str, kind: CredentialKind, now: datetime) -> Caller | None:
        credential = self._by_hash.get(_hash(token))
        if credential is None or credential.kind != kind or _expired(credential, now):
            return None
        return Caller(
            credential.actor, tuple(credential.permissions), (), frozenset(credential.roles), credential.person
        )

    def issue(self, commit: Commit, kind: CredentialKind, to: Caller) -> str:
        token = _new_token()
        credential = commit.add(_credential(token, kind, to, commit.now))
        commit.after_commit.append(lambda: self._by_hash.update({credential.hash: credential}))
        return token

    def redeem(self, commit: Commit, token: str, kind: CredentialKind) -> Caller | None:
        """Use a token up. Only the first to ask learns whose it was."""
        caller, credential = self.caller(token, kind, commit.now), commit.get(Credential, _hash(token))
        if caller is None or credential is None:
            return None
        self.revoke(commit, credential)
        return caller

    def revoke(self, commit: Commit, credential: Credential) -> None:
        commit.delete(credential)
        commit.after_commit.append(lambda: self._by_hash.pop(credential.hash, None))


def _new_token() -> str:
    return "wk_" + secrets.token_urlsafe(32)


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()


def _credential(token: str, kind: CredentialKind, to: Caller, now: datetime) -> Credential:
    return Credential(
        hash=_hash(token),
        kind=kind,
        actor=to.actor,
        permissions=list(to.permissions),
        roles=sorted(to.roles),
        person=to.person,
        created_at=now,
        expires_at=now + LIFETIMES[kind] if kind in LIFETIMES else None,
    )


def _expired(credential: Credential, now: datetime) -> bool:
    return credential.expires_at is not None and credential.expires_at <= now
