"""Secrets. Each knows its hosts and its place in a request, so no agent ever holds its value."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.oauth import OAuth
from wakeful.engine.outside.hosts import any_matches, host_of
from wakeful.engine.outside.masking import Mask
from wakeful.engine.outside.vault import Vault
from wakeful.engine.refusals import Forbidden, no_such
from wakeful.store.secrets import Secret
from wakeful.store.turns import News

State = Literal["ready", "not_connected", "connected", "dead"]

_VALUES_REMEMBERED = 100


@dataclass(frozen=True, repr=False)
class Grant:
    """What an OAuth2 provider has given."""

    access_token: str
    refresh_token: str | None
    renew_at: datetime | None
    expires_at: datetime | None

    @property
    def tokens(self) -> tuple[str | None, ...]:
        return self.access_token, self.refresh_token


@dataclass(frozen=True, repr=False)
class Contents:
    """What is sealed."""

    given: str = ""
    """For OAuth2 this is the client secret, which goes only to the token endpoint."""
    earlier: tuple[str, ...] = ()
    grant: Grant | None = None
    earlier_tokens: tuple[str | None, ...] = ()


_CONTENTS = TypeAdapter(Contents)


@dataclass(frozen=True)
class OpenSecret:
    saved: Secret
    value: str = field(repr=False)
    """What is attached. For OAuth2 it is the latest access token: `Grants.fresh` gives one that is good."""
    contents: Contents = field(default_factory=Contents, repr=False)

    @cached_property
    def oauth(self) -> OAuth | None:
        return OAuth.model_validate(self.saved.oauth) if self.saved.oauth else None

    @property
    def terms(self) -> list[Any]:
        """Where its tokens come from, and where they go."""
        saved = self.saved
        oauth = self.oauth and self.oauth.model_dump(mode="json")
        return [oauth, sorted(set(saved.hosts)), saved.header, saved.query, saved.path]

    @property
    def state(self) -> State:
        if self.saved.why_dead:
            return "dead"
        if self.contents.grant:
            return "connected"
        return "not_connected" if self.oauth and self.oauth.authorize_url else "ready"

    def goes_to(self, url: httpx.URL) -> bool:
        return any_matches(self.saved.hosts, url)

    def require_a_key(self) -> Self:
        """For a use that cannot renew a token."""
        if self.oauth:
            raise Forbidden(
                f'The secret "{self.saved.name}" is OAuth2, which only requests and polls can use. Name a key.'
            )
        return self

    def attach(self, url: httpx.URL, headers: httpx.Headers) -> httpx.URL:
        """Put the value in its place. Returns the URL to send to."""
        place, escaped = self.saved, quote(self.value, safe=":")
        if place.header:
            name, _, template = place.header.partition(":")
            headers[name] = template.strip().replace("{}", self.value)
            return url
        if place.query:
            joint = b"&" if url.query else b""
            return url.copy_with(query=url.query + joint + f"{quote(place.query)}={escaped}".encode())
        return url.copy_with(raw_path=str(place.path).replace("{}", escaped).encode() + url.raw_path)

    def detach(self, url: httpx.URL) -> httpx.URL:
        """A link may echo a secret that goes in the URL. It comes back masked, and is attached afresh."""
        place, mask = self.saved, f"[{self._mask.label}]"
        if place.query and url.params.get(place.query) == mask:
            return url.copy_remove_param(place.query)
        if place.path and url.raw_path.startswith(start := httpx.URL(place.path.replace("{}", mask)).raw_path):
            return url.copy_with(raw_path=b"/" + url.raw_path.removeprefix(start).removeprefix(b"/"))
        return url

    def mask(self, document: Any) -> Any:
        """The document without the value, however short that is."""
        return self._mask.over(document)

    @cached_property
    def _mask(self) -> Mask:
        return Mask(shown_as(self.saved.name), self.value)


class Secrets:
    def __init__(self, vault: Vault, commit: Commit) -> None:
        vault.join(commit)
        self._vault = vault
        self.by_name: dict[str, OpenSecret] = {}
        self._load(commit)

    def refresh(self, commit: Commit, news: News) -> None:
        if news.touches(Secret):
            self._load(commit)

    def put(self, commit: Commit, name: str, value: str, *, by: str | None = None, **terms: Any) -> Secret:
        """Tokens outlast a new value, but no other change: that could send them elsewhere."""
        old, now = self.by_name.get(name), commit.now
        saved = commit.get(Secret, name) or commit.add(Secret(name=name, created_at=now))
        was = old and old.terms
        for column in ("hosts", "header", "query", "path", "oauth"):
            setattr(saved, column, terms.get(column))
        saved.updated_at, saved.updated_by, saved.why_dead = now, by, None
        contents = old.contents if old else Contents(value)
        if value != contents.given:
            earlier = dict.fromkeys([contents.given, *contents.earlier])
            contents = replace(contents, given=value, earlier=tuple(earlier)[:_VALUES_REMEMBERED])
            saved.rotated_at, saved.rotated_by = now, by
        if OpenSecret(saved, value).terms != was:
            contents = _with_grant(contents, None)
        self._save(commit, saved, contents)
        return saved

    def keep_grant(self, commit: Commit, name: str, grant: Grant) -> None:
        saved = commit.need(Secret, name)
        saved.why_dead = None
        self._save(commit, saved, _with_grant(self.by_name[name].contents, grant))

    def mark_dead(self, commit: Commit, name: str, why: str) -> None:
        """Its tokens are kept: if only the client secret has run out, they work again with a new one."""
        saved = commit.need(Secret, name)
        saved.why_dead = why
        self._remember(commit, saved, self.by_name[name].contents)

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(Secret, self.named(name).saved.name))
        self._forget(commit, name)

    def lend(self, name: str, agent: Agent, url: httpx.URL | None) -> OpenSecret:
        """The secret for one request, if this agent may send it there."""
        if name not in agent.secrets:
            raise Forbidden(f'The agent "{agent.name}" may not use the secret "{name}". Add it to its `secrets`.')
        secret = self.named(name)
        if url and not secret.goes_to(url):
            hosts = ", ".join(secret.saved.hosts)
            raise Forbidden(f'The secret "{name}" goes only to {hosts}, and this request is to {host_of(url)}.')
        return secret

    def named(self, name: str) -> OpenSecret:
        if secret := self.by_name.get(name):
            return secret
        raise no_such("secret", name, self.by_name.copy())

    def _load(self, commit: Commit) -> None:
        rows = {each.name: each for each in commit.rows(Secret)}
        for name in self.by_name.keys() - rows.keys():
            self._forget(commit, name)
        for name, saved in rows.items():
            self._remember(commit, saved, _CONTENTS.validate_json(self._vault.open(saved.sealed_value, _label(name))))

    def _forget(self, commit: Commit, name: str) -> None:
        commit.keep(self.by_name, name, None)
        commit.engine.masks.keep(commit, shown_as(name), ())

    def _save(self, commit: Commit, saved: Secret, contents: Contents) -> None:
        saved.sealed_value = self._vault.seal(_CONTENTS.dump_json(contents).decode(), _label(saved.name))
        self._remember(commit, saved, contents)

    def _remember(self, commit: Commit, saved: Secret, contents: Contents) -> None:
        grant = contents.grant
        value = grant.access_token if grant else "" if saved.oauth else contents.given
        # A copy, or a later change to the row's hosts would reach a request that holds this value.
        commit.keep(self.by_name, saved.name, OpenSecret(Secret(**vars(saved)), value, contents))
        hidden = [contents.given, *contents.earlier, *(grant.tokens if grant else ()), *contents.earlier_tokens]
        commit.engine.masks.keep(commit, shown_as(saved.name), hidden)


def shown_as(name: str) -> str:
    return f"secret {name}"


def _with_grant(contents: Contents, grant: Grant | None) -> Contents:
    replaced = contents.grant.tokens if contents.grant else contents.earlier_tokens
    return replace(contents, grant=grant, earlier_tokens=replaced)


def _label(name: str) -> str:
    return f"secret/{name}"
