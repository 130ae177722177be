"""OAuth2's browser flow: sending a person to the provider, and taking the code that they bring back."""

import secrets
from datetime import timedelta
from functools import partial

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.outside import tokens
from wakeful.engine.outside.grants import Grants
from wakeful.engine.outside.secrets import Grant, OpenSecret
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Conflict, Forbidden
from wakeful.engine.service import Service
from wakeful.engine.work.outcomes import Failed
from wakeful.store.rows import digest
from wakeful.store.secrets import Consent

CALLBACK = "/oauth/callback"

_LASTS = timedelta(minutes=10)


class Consents(Service):
    @property
    def redirect_uri(self) -> str:
        return self.engine.settings.url + CALLBACK

    def begin(self, secret: OpenSecret, caller: Caller) -> str:
        """The provider's page, for this caller to open. For any thread but the engine's."""
        from wakeful.engine.outside.oauth import authorize_url

        assert secret.oauth
        person = caller.require_person("connect a secret in a browser")
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        self.engine.submit(partial(self._ask, secret, person, _key(state), verifier)).result()
        return authorize_url(secret.oauth, self.redirect_uri, state, verifier)

    def finish(self, caller: Caller, state: str, code: str | None, error: str | None) -> None:
        """For any thread but the engine's."""
        asked = self.engine.submit(partial(self._take, caller, _key(state))).result()
        name, verifier = asked.secret, self.engine.vault.open(asked.sealed_verifier, asked.key)
        caller.require(f"secret/put:{name}")
        if not code:
            raise Conflict(f'The provider did not grant "{name}" access. It said: {(error or "nothing")[:300]}')
        fields = {"code": code, "code_verifier": verifier, "redirect_uri": self.redirect_uri}
        exchange = tokens.exchange(self.engine, self._unchanged(asked), "authorization_code", **fields)
        try:
            grant = self.engine.service(Grants).wait_for(exchange)
        except Failed as failure:
            raise Conflict(f'The secret "{name}" could not get a token. {failure.why}') from None
        self.engine.submit(partial(self._keep, asked, grant, caller.actor)).result()

    def _ask(self, secret: OpenSecret, person: str, key: str, verifier: str, commit: Commit) -> None:
        commit.delete_where(Consent, Consent.c.until <= commit.now)
        name, sealed, until = secret.saved.name, self.engine.vault.seal(verifier, key), commit.now + _LASTS
        commit.add(
            Consent(key=key, secret=name, terms=secret.terms, person=person, sealed_verifier=sealed, until=until)
        )

    def _take(self, caller: Caller, key: str, commit: Commit) -> Consent:
        asked = commit.get(Consent, key)
        if not asked or asked.until <= commit.now:
            raise Conflict("This link has been used, or is too old. Press Connect again.")
        if asked.person != caller.person:
            raise Forbidden("Someone else began this connection, and only they can finish it.")
        commit.delete(asked)
        return asked

    def _unchanged(self, asked: Consent) -> OpenSecret:
        """The person agreed to tokens for the hosts that it had then."""
        if (secret := self.engine.secrets.named(asked.secret)).terms != asked.terms:
            raise Conflict(f'The secret "{asked.secret}" has been changed meanwhile. Press Connect again.')
        return secret

    def _keep(self, asked: Consent, grant: Grant, actor: str, commit: Commit) -> None:
        name = self._unchanged(asked).saved.name
        self.engine.secrets.keep_grant(commit, name, grant)
        body = journal.Body.of({"name": name})
        journal.note(commit, "audit.secret.connected", body, source="op", actor=actor, title=name)


def _key(state: str) -> str:
    return digest("consent", state)
