"""Secrets. Each knows its hosts and its place in a request, so no agent ever holds its value."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from html.entities import html5
from typing import Any
from urllib.parse import quote

import httpx

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.outside.hosts import host_matches, host_of
from wakeful.engine.outside.vault import Vault
from wakeful.engine.refusals import Forbidden, no_such
from wakeful.store.reader import Reader
from wakeful.store.secrets import Secret


@dataclass(frozen=True)
class OpenSecret:
    saved: Secret
    value: str = field(repr=False)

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

    def mask(self, document: Any) -> Any:
        """The document without the value, however a reply or an error has spelled it."""
        return _replace(document, self._spellings, f"[secret {self.saved.name}]")

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        return re.compile("".join(map(_any_spelling, self.value)))


class Secrets:
    def __init__(self, vault: Vault, reader: Reader) -> None:
        self._vault = vault
        self.by_name = {
            saved.name: OpenSecret(saved, vault.open(saved.sealed_value, _label(saved.name)))
            for saved in reader.rows(Secret)
        }

    def put(self, commit: Commit, name: str, value: str, **place: Any) -> Secret:
        if old := commit.get(Secret, name):
            commit.delete(old)
        sealed = self._vault.seal(value, _label(name))
        saved = commit.add(Secret(name=name, sealed_value=sealed, updated_at=commit.now, **place))
        commit.keep(self.by_name, name, OpenSecret(saved, value))
        return saved

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(Secret, self._named(name).saved.name))
        commit.keep(self.by_name, name, None)

    def lend(self, name: str, agent: Agent, url: httpx.URL | None) -> OpenSecret:
        """The secret for one request, if this agent may send it there."""
        if name not in agent.secrets:
            raise Forbidden(f'The agent "{agent.name}" may not use the secret "{name}". Add it to its `secrets`.')
        secret = self._named(name)
        if url and not any(host_matches(pattern, url) for pattern in secret.saved.hosts):
            hosts = ", ".join(secret.saved.hosts)
            raise Forbidden(f'The secret "{name}" goes only to {hosts}, and this request is to {host_of(url)}.')
        return secret

    def _named(self, name: str) -> OpenSecret:
        if secret := self.by_name.get(name):
            return secret
        raise no_such("secret", name, self.by_name)


def _any_spelling(character: str) -> str:
    """A pattern for one character: as it is, or escaped for JSON, a URL, HTML or Python."""
    if character.isascii() and character.isalnum():
        return character
    utf8, utf16 = character.encode(), character.encode("utf-16-be").hex()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in utf8),
        "".join(rf"\\x{byte:02x}" for byte in utf8),
        "".join(rf"\\{{1,2}}u{utf16[at : at + 4]}" for at in range(0, len(utf16), 4)),
        f"&#0*{ord(character)};|&#x0*{ord(character):x};",
        *(f"&{name}" for name, text in html5.items() if text == character and name.endswith(";")),
        *([r"\+"] if character == " " else []),
    ]
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)}|{re.escape(utf8.decode('latin-1'))})"


def _label(name: str) -> str:
    return f"secret/{name}"


def _replace(document: Any, pattern: re.Pattern[str], mask: str) -> Any:
    if isinstance(document, dict):
        return {pattern.sub(mask, key): _replace(each, pattern, mask) for key, each in document.items()}
    if isinstance(document, list):
        return [_replace(each, pattern, mask) for each in document]
    if isinstance(document, str):
        return pattern.sub(mask, document)
    return mask if type(document) is int and pattern.fullmatch(str(document)) else document
