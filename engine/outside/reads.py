"""The door's way for a GET that belongs to no task, because saving a source approved it.

It meets the same host rules, secrets and sender as an effect. It changes nothing outside, so it needs no ledger.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from uuid import uuid4

import httpx

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.outside import hosts
from wakeful.engine.outside.http import LARGEST_REPLY, Answered, NeverLeft, Unanswered
from wakeful.engine.outside.secrets import OpenSecret
from wakeful.engine.refusals import Forbidden
from wakeful.engine.work.outcomes import Failed

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

MOST_REDIRECTS = 5

_REDIRECTS = (301, 302, 303, 307, 308)


def approved_hosts(start: httpx.URL, more_hosts: Sequence[str]) -> list[str]:
    return [hosts.host_of(start), *more_hosts]


class ApprovedReads:
    """GETs of one URL, and of wherever it leads among some hosts. Making one refuses a secret that is not its own."""

    def __init__(self, engine: "Engine", start: httpx.URL, more_hosts: Sequence[str], secret: str | None) -> None:
        self._engine = engine
        self._rules = [HostRule.model_construct(host=host) for host in approved_hosts(start, more_hosts)]
        self._secret: OpenSecret | None = None
        if secret:
            self._secret = engine.secrets.lend(secret, Agent(name="reader", secrets=[secret]), start)

    async def get(self, url: httpx.URL, headers: Mapping[str, str]) -> tuple[httpx.URL, Answered]:
        """The reply, and the URL that gave it after any redirects."""
        for _ in range(MOST_REDIRECTS + 1):
            answer = await self._send(url, headers)
            if answer.status not in _REDIRECTS or "location" not in answer.headers:
                return url, answer
            url = self.lead(url, answer.headers["location"])
        raise Failed(f"{hosts.host_of(url)} redirected more than {MOST_REDIRECTS} times. Give the final URL.")

    def lead(self, url: httpx.URL, link: str) -> httpx.URL:
        """Where a link in the reply from `url` leads."""
        try:
            target = url.join(link)
        except (httpx.InvalidURL, ValueError):
            raise Failed(f"{hosts.host_of(url)} pointed to something that is not a URL.") from None
        if target.scheme not in ("https", url.scheme):
            raise Forbidden(f"{hosts.host_of(url)} pointed from {url.scheme} to {target.scheme}, which is refused.")
        return self._without_secret(target)

    async def _send(self, url: httpx.URL, headers: Mapping[str, str]) -> Answered:
        request, host = HttpRequest.parse({"method": "GET", "url": str(url), "headers": headers}), hosts.host_of(url)
        if not hosts.rule_for(self._rules, "GET", url):
            raise Forbidden(
                f'The reply pointed to {host}, which was not approved. To follow it, add "{host}" to `hosts`.'
            )
        secret = self._secret
        its_own = secret and any(hosts.host_matches(pattern, url) for pattern in secret.saved.hosts)
        match await self._engine.http.send(request, str(uuid4()), secret if its_own else None, public_only=False):
            case NeverLeft(why, passing):
                raise Failed(why, passing)
            case Unanswered(why):
                raise Failed(why, passing=True)
            case Answered(too_large=True):
                raise Failed(f"The reply from {host} is over {LARGEST_REPLY // 10**6} MB. Ask for smaller pages.")
            case answer:
                return answer

    def _without_secret(self, url: httpx.URL) -> httpx.URL:
        """A link may echo a secret that goes in the URL. It comes back masked, and is attached afresh."""
        if not (secret := self._secret):
            return url
        place, mask = secret.saved, secret.mask(secret.value)
        if place.query and url.params.get(place.query) == mask:
            return url.copy_remove_param(place.query)
        if place.path and url.raw_path.startswith(start := httpx.URL(place.path.replace("{}", mask)).raw_path):
            return url.copy_with(raw_path=b"/" + url.raw_path.removeprefix(start).removeprefix(b"/"))
        return url
