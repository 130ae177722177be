"""OAuth2's browser flow: sending a person to the provider, and taking the code that they bring back."""

import secrets
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.outside import tokens
from wakeful.engine.outside.grants import Grants
from wakeful.engine.outside.secrets import Grant, OpenSecret
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Conflict, Forbidden
from wakeful.engine.service import Service
from wakeful.engine.work.outcomes import Failed

CALLBACK = "/oauth/callback"

_LASTS = timedelta(minutes=10)


class _Asked(NamedTuple):
    secret: OpenSecret
    person: str | None
    verifier: str
    until: datetime


class Consents(Service):
    """Flows under way are held in memory alone: after a restart, the person starts again."""

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._by_state: dict[str, _Asked] = {}

    @property
    def redirect_uri(self) -> str:
        return self.engine.settings.url + CALLBACK

    def tick(self, commit: Commit) -> None:
        for state, asked in self._by_state.copy().items():
            if asked.until <= commit.now:
                self._by_state.pop(state, None)

    def begin(self, secret: OpenSecret, caller: Caller) -> str:
        """The provider's page, for this caller to open."""
        from wakeful.engine.outside.oauth import authorize_url

        assert secret.oauth
        person = caller.require_person("connect a secret in a browser")
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        self._by_state[state] = _Asked(secret, person, verifier, self.engine.clock() + _LASTS)
        return authorize_url(secret.oauth, self.redirect_uri, state, verifier)

    def finish(self, caller: Caller, state: str, code: str | None, error: str | None) -> None:
        """For any thread but the engine's."""
        asked = self._take(caller, state)
        name = asked.secret.saved.name
        if not code:
            raise Conflict(f'The provider did not grant "{name}" access. It said: {(error or "nothing")[:300]}')
        self._require_unchanged(asked.secret)
        fields = {"code": code, "code_verifier": asked.verifier, "redirect_uri": self.redirect_uri}
        exchange = tokens.exchange(self.engine, self.engine.secrets.named(name), "authorization_code", **fields)
        try:
            grant = self.engine.service(Grants).wait_for(exchange)
        except Failed as failure:
            raise Conflict(f'The secret "{name}" could not get a token. {failure.why}') from None
        self.engine.submit(partial(self._keep, asked.secret, grant, caller.actor)).result()

    def _take(self, caller: Caller, state: str) -> _Asked:
        asked = self._by_state.get(state)
        if asked and asked.person != caller.person:
            raise Forbidden("Someone else began this connection, and only they can finish it.")
        if not (asked := self._by_state.pop(state, None)) or asked.until <= self.engine.clock():
            raise Conflict("This link has been used, or is too old. Press Connect again.")
        caller.require(f"secret/put:{asked.secret.saved.name}")
        return asked

    def _require_unchanged(self, secret: OpenSecret) -> None:
        """The person agreed to tokens for the hosts that it had then."""
        if self.engine.secrets.named(secret.saved.name).terms != secret.terms:
            raise Conflict(f'The secret "{secret.saved.name}" has been changed meanwhile. Press Connect again.')

    def _keep(self, secret: OpenSecret, grant: Grant, actor: str, commit: Commit) -> None:
        name = secret.saved.name
        self._require_unchanged(secret)
        self.engine.secrets.keep_grant(commit, name, grant)
        body = journal.Body.of({"name": name})
        journal.note(commit, "audit.secret.connected", body, source="op", actor=actor, title=name)
