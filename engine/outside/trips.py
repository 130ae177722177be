"""A request from first to last: its secret's token, one more try if that is refused, and its redirects."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import httpx

from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.outside.grants import Grants
from wakeful.engine.outside.hosts import host_of
from wakeful.engine.outside.http import Answered, NeverLeft, Unanswered
from wakeful.engine.outside.secrets import OpenSecret
from wakeful.engine.refusals import Forbidden, Invalid
from wakeful.engine.work.outcomes import Failed

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

MOST_REDIRECTS = 5

Sent = Answered | NeverLeft | Unanswered

_NO_BODY: dict[str, Any] = {"json_body": None, "form": None, "text": None}


class Trip(ABC):
    """A subclass says where it may go."""

    def __init__(self, engine: "Engine", secret: OpenSecret | None) -> None:
        self._engine, self._secret = engine, secret

    @abstractmethod
    def admit(self, url: httpx.URL) -> bool:
        """Whether a place that a reply has pointed to may be at a private address. Raises if it is out of bounds."""

    def stops_at(self, answer: Answered) -> bool:
        """Whether a redirect is itself the reply that is wanted."""
        return False

    def trusts(self, url: httpx.URL, start: httpx.URL) -> bool:
        """Whether the headers and body that were meant for `start` may go here."""
        return host_of(url) == host_of(start)

    async def get_ready(self) -> None:
        """Raises if the secret has no token, and can get none."""
        if self._secret and self._secret.oauth:
            self._secret = await self._engine.service(Grants).fresh(self._secret)

    async def make(self, request: HttpRequest, key: str, *, inside: bool, may_repeat: bool) -> tuple[httpx.URL, Sent]:
        """The last URL that was asked, and what came of it. Raises if a redirect cannot be followed."""
        start, redirects, may_renew = request.address, 0, True
        while True:
            url = request.address
            secret = self._secret if self._secret and self._secret.goes_to(url) else None
            sent = await self._engine.http.send(request, key, secret, public_only=not inside)
            if not isinstance(sent, Answered):
                return url, sent
            if self._engine.masks:  # Now, before it is followed or quoted in part.
                sent.hide(self._engine.masks.hide)
            if sent.status == 401 and secret and secret.oauth and may_renew:
                self._secret, may_renew = await self._engine.service(Grants).fresh(secret, refused=True), False
                if may_repeat and self._secret.value != secret.value:
                    continue
            if not (sent.points_to and request.only_reads) or self.stops_at(sent):
                return url, sent
            if (redirects := redirects + 1) > MOST_REDIRECTS:
                raise Failed(f"{host_of(url)} redirected more than {MOST_REDIRECTS} times. Give the final URL.")
            target = self.lead(url, sent.points_to)
            inside = self.admit(target)
            if not self.trusts(target, start):
                request = request.model_copy(update={"headers": {}, **_NO_BODY})
            request = request.model_copy(update={"url": str(target), **({} if sent.status in (307, 308) else _NO_BODY)})

    def lead(self, url: httpx.URL, link: str) -> httpx.URL:
        """Where a link in the reply from `url` leads."""
        try:
            target = url.join(link)
            if target.scheme not in ("https", url.scheme):
                raise Forbidden(f"{host_of(url)} pointed from {url.scheme} to {target.scheme:.20}, which is refused.")
            target = HttpRequest.parse({"method": "GET", "url": str(target)}).address
        except (httpx.InvalidURL, ValueError, Invalid):
            raise Failed(f"{host_of(url)} pointed to something that is not a URL, or holds a password.") from None
        return self._secret.detach(target) if self._secret else target
