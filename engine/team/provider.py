"""The OpenID Connect provider that the owner has set up, and whom its word lets in."""

from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from wakeful.engine.commit import Commit
from wakeful.engine.refusals import Unauthenticated
from wakeful.engine.service import Service
from wakeful.engine.team.people import Team, actor_of, email_in
from wakeful.store.people import Provider

_MASKED_AS = "secret of the sign-in provider"
CALLBACK = "/signin/callback"


class ProviderFailed(Unauthenticated):
    pass


class Identity(NamedTuple):
    """Who the provider says is signing in."""

    issuer: str
    subject: str
    email: str
    verified: bool
    groups: list[str]


class Admission(NamedTuple):
    actor: str
    refusal: str | None = None
    """Not raised, since what was learnt of their groups must be saved either way."""


def is_safe_to_call(url: str) -> bool:
    """Whether a secret may be sent there: over TLS, or within this machine."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "http":
            return parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
        return parts.scheme == "https" and bool(parts.hostname)
    except ValueError:
        return False


class Providing(Service):
    mirrors = (Provider,)

    def load(self, commit: Commit) -> None:
        self._by_issuer = {each.issuer: each for each in commit.rows(Provider)}
        self.engine.masks.keep(commit, _MASKED_AS, map(self.secret_of, self._by_issuer.values()))

    @property
    def provider(self) -> Provider | None:
        return next(iter(self._by_issuer.copy().values()), None)

    @property
    def callback(self) -> str:
        return self.engine.settings.url + CALLBACK

    def secret_of(self, provider: Provider) -> str:
        return self.engine.vault.open(provider.sealed_secret, _label(provider.issuer))

    def put(self, commit: Commit, issuer: str, secret: str, **columns: Any) -> Provider:
        self.remove(commit, keep_people=issuer in self._by_issuer)
        sealed = self.engine.vault.seal(secret, _label(issuer))
        provider = commit.add(Provider(issuer=issuer, sealed_secret=sealed, updated_at=commit.now, **columns))
        commit.keep(self._by_issuer, issuer, provider)
        self.engine.masks.keep(commit, _MASKED_AS, [secret])
        return provider

    def remove(self, commit: Commit, *, keep_people: bool = False) -> None:
        """Subjects and groups mean nothing to another issuer, so they go with this one."""
        if not (old := self.provider):
            return
        commit.delete(commit.need(Provider, old.issuer))
        commit.keep(self._by_issuer, old.issuer, None)
        self.engine.masks.keep(commit, _MASKED_AS, ())
        team = self.engine.service(Team)
        for email in () if keep_people else list(team.people):
            team.change(commit, email, subject=None, groups=[], vouched_at=None)

    def admit(self, commit: Commit, who: Identity) -> Admission:
        team = self.engine.service(Team)
        stranger, email = f"subject:{who.subject[:255]}", email_in(who.email)
        if who.issuer not in self._by_issuer:
            return Admission(stranger, "The provider was changed while you were signing in. Try again.")
        person = next((each for each in team.people.values() if each.subject == who.subject), None)
        if person is None:
            # Even for a group: the address names the person, and one that is not theirs could name someone else.
            if not (email and who.verified):
                return Admission(stranger, "The provider has not verified an email address for this account.")
            person = team.people.get(email)
            if person and person.subject:
                return Admission(stranger, f"{email} signs in with another account. An owner can remove and invite it.")
            if not person and team.groups.keys().isdisjoint(who.groups):
                return Admission(stranger, f"{email} has not been invited. Ask an owner for an invitation.")
            person = person or team.add(commit, email, [], None)
        person = team.change(commit, person.email, subject=who.subject, groups=who.groups, vouched_at=commit.now)
        refusal = None if team.roles_of(person) else f"{person.email} has no role here now. Ask an owner for one."
        return Admission(actor_of(person.email), refusal)


def _label(issuer: str) -> str:
    return f"provider/{issuer}"
