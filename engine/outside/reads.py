"""The door's way for a GET that belongs to no task, because saving a source approved it.

It meets the same host rules, secrets and sender as an effect. It changes nothing outside, so it needs no ledger.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, assert_never

import httpx

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.outside import ledger
from wakeful.engine.outside.hosts import any_matches, host_of, is_private
from wakeful.engine.outside.http import LARGEST_REPLY, Answered, LedInside, NeverLeft, Unanswered
from wakeful.engine.outside.trips import Trip
from wakeful.engine.refusals import Forbidden
from wakeful.engine.work.outcomes import Failed

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


def approved_hosts(start: httpx.URL, more_hosts: Sequence[str]) -> list[str]:
    return [host_of(start), *more_hosts]


class ApprovedReads(Trip):
    """GETs of one URL, and of wherever it leads among some hosts. Making one refuses a secret that is not its own."""

    def __init__(self, engine: "Engine", start: httpx.URL, more_hosts: Sequence[str], secret: str | None) -> None:
        lent = engine.secrets.lend(secret, Agent(name="reader", secrets=[secret]), start) if secret else None
        super().__init__(engine, lent)
        self._start, self._hosts = start, approved_hosts(start, more_hosts)

    def admit(self, url: httpx.URL) -> bool:
        host = host_of(url)
        if not any_matches(self._hosts, url):
            raise Forbidden(
                f'The reply pointed to {host}, which was not approved. To follow it, add "{host}" to `hosts`.'
            )
        return host == host_of(self._start) or is_private(url.host)

    def trusts(self, url: httpx.URL, start: httpx.URL) -> bool:
        return True  # Whoever wrote the headers named every host too.

    async def get(self, url: httpx.URL, headers: Mapping[str, str]) -> tuple[httpx.URL, Answered]:
        """The reply, and the URL that gave it after any redirects."""
        request, inside = HttpRequest.parse({"method": "GET", "url": str(url), "headers": headers}), self.admit(url)
        await self.get_ready()
        url, sent = await self.make(request, ledger.new_key(), inside=inside, may_repeat=True)
        match sent:
            case LedInside():
                raise Failed(f"{host_of(url)} leads to a private address, as only the URL's own host may.")
            case NeverLeft(why, passing):
                raise Failed(why, passing)
            case Unanswered(why):
                raise Failed(why, passing=True)
            case Answered(too_large=True):
                raise Failed(
                    f"The reply from {host_of(url)} is over {LARGEST_REPLY // 10**6} MB. Ask for smaller pages."
                )
            case Answered():
                return url, sent
            case _:
                assert_never(sent)
