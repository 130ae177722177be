"""Asking a partner's server. It answers as a share does, or the call is refused: nothing passes for an empty reply."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import httpx
from pydantic import BaseModel
from pydantic_core import from_json

from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.outside import ledger
from wakeful.engine.outside.hosts import host_of
from wakeful.engine.outside.http import Answered
from wakeful.engine.refusals import Conflict, Invalid, NotFound, Problem, Refusal, Unauthenticated, Unavailable
from wakeful.engine.sources.partners.messages import Changes, OneRecord, Records
from wakeful.store.paging import Asked, Found

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

M = TypeVar("M", bound=BaseModel)

_PATIENCE = "15s"
_PARSED_ON_THE_LOOP = 20_000


class Revoked(Conflict):
    code = "revoked"


@dataclass(frozen=True, eq=False)
class Partner:
    """Its methods run on the engine's loop, and hold no thread while they wait."""

    engine: "Engine"
    name: str
    url: str
    key: str = field(repr=False)

    @cached_property
    def host(self) -> str:
        return host_of(httpx.URL(self.url))

    async def record(self, name: str) -> dict[str, Any]:
        if found := (await self._ask("get", {"id": name}, OneRecord)).record:
            return self.signed(found)
        raise NotFound(f'There is no record "{name}" in {self.name}.')

    async def page(self, asked: Asked) -> Found[dict[str, Any]]:
        page = await self._ask("list", asked._asdict(), Records)
        return Found([self.signed(each) for each in page.items], page.next)

    async def changes(self, after: str | None) -> Changes:
        return await self._ask("changes", {"after": after}, Changes)

    def signed(self, record: dict[str, Any]) -> dict[str, Any]:
        """Whatever the partner says, it cannot pass for someone here."""
        return record | {"_updated_by": f"partner:{self.host}"}

    async def _ask(self, verb: str, arguments: dict[str, Any], shape: type[M]) -> M:
        request = {"method": "POST", "url": f"{self.url}/{verb}", "json": arguments, "timeout": _PATIENCE}
        request["headers"] = {"Authorization": f"Bearer {self.key}"}
        # An owner typed the address, and no redirect is followed, so it may be a private one.
        sent = await self.engine.http.send(HttpRequest.parse(request), ledger.new_key(), None, public_only=False)
        if not isinstance(sent, Answered):
            raise self._unreachable(sent.why)
        if sent.status != 200:
            raise self._refusal_in(sent)
        try:
            if len(sent.content) > _PARSED_ON_THE_LOOP:
                return await asyncio.to_thread(_parse, sent.content, shape)
            return _parse(sent.content, shape)
        except (ValueError, Refusal):
            fault = "is too large" if sent.too_large else "is not what a share gives"
            raise self._unreachable(f"The reply from {self.host} {fault}.") from None

    def _refusal_in(self, answer: Answered) -> Refusal:
        match answer.status, answer.body:
            case 401, {"error": {"code": Unauthenticated.code}}:
                return Revoked(
                    f'The partner at {self.host} has revoked the share of "{self.name}", or does not know its key. Ask'
                    " for a new key, and mount it again."
                )
            case 422, {"error": {"message": str(message)}}:
                return Invalid.of(Problem("", f"{self.host} refused it: {message:.500}"))
        moved = " No redirect is followed: mount the new URL." if answer.points_to else ""
        return self._unreachable(f"{self.host} answered {answer.status}.{moved}")

    def _unreachable(self, why: str) -> Unavailable:
        return Unavailable(f'The partner that holds "{self.name}" cannot be reached. {why}')


def _parse(json: bytes, shape: type[M]) -> M:
    return shape.model_validate(from_json(json, allow_inf_nan=False))
