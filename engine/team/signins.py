"""Opening a browser's session, by a link or on the provider's word, and the audit trail of who was let in."""

from datetime import datetime, timedelta
from typing import Literal

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.service import Service
from wakeful.engine.team.people import SIGN_IN_LASTS, Team
from wakeful.engine.team.provider import Identity, Providing

Way = Literal["link", "invitation", "provider"]

LINK_LASTS = timedelta(days=1)
INVITATION_LASTS = timedelta(days=7)

_STRANGERS_NOTED_EVERY = timedelta(minutes=1)
_LONGEST_BROWSER = 200


class SignIns(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._quiet_until: dict[Way, datetime] = {}

    def by_code(self, commit: Commit, way: Literal["link", "invitation"], code: str, browser: str) -> str | None:
        """The session's token, unless the code is no longer good."""
        used = self.engine.credentials.redeem(commit, code, way)
        return self._open(commit, used.actor, way, browser, used.parent) if used else None

    def by_provider(self, commit: Commit, who: Identity, browser: str) -> tuple[str | None, str | None]:
        """The session's token, or else why there is none."""
        actor, refusal = self.engine.service(Providing).admit(commit, who)
        if refusal:
            _note(commit, "refuse", actor, "provider", refusal)
            return None, refusal
        return self._open(commit, actor, "provider", browser), None

    def refuse_a_stranger(self, way: Way, why: str) -> None:
        """Anyone can cause these, so only one a minute may give the writer work."""
        now = self.engine.clock()
        if self._quiet_until.get(way, now) <= now:
            self._quiet_until[way] = now + _STRANGERS_NOTED_EVERY
            self.engine.submit(lambda commit: _note(commit, "refuse", "stranger", way, why)).result()

    def _open(self, commit: Commit, actor: str, way: Way, browser: str, parent: str | None = None) -> str:
        token, _ = self.engine.credentials.issue(
            commit, "session", actor, SIGN_IN_LASTS, parent, browser=browser[:_LONGEST_BROWSER] or None
        )
        self.engine.service(Team).note_sign_in(commit, actor)
        _note(commit, "use", actor, way)
        return token


def _note(commit: Commit, verb: str, actor: str, way: Way, why: str | None = None) -> None:
    body = journal.Body.of({"by": way, "why": why} if why else {"by": way})
    journal.note(commit, f"audit.login.{verb}", body, source="op", actor=actor, detail=why)
