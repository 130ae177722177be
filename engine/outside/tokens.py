"""One exchange with an OAuth2 token endpoint, and what its reply means."""

import asyncio
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, assert_never

from pydantic import BaseModel, Field, ValidationError

from wakeful.engine.declarations.oauth import OAuth
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.outside import ledger
from wakeful.engine.outside.hosts import host_of, is_private
from wakeful.engine.outside.http import Answered, LedInside, NeverLeft, Unanswered
from wakeful.engine.outside.masking import Mask
from wakeful.engine.outside.secrets import Grant, OpenSecret, shown_as
from wakeful.engine.work.outcomes import Failed

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

RENEWED_EARLY = timedelta(minutes=5)

_PASSING_ERRORS = ("temporarily_unavailable", "server_error", "slow_down")
_TEN_YEARS = 10 * 365 * 86400

_Token = Annotated[str, Field(max_length=16_384, pattern=r"^[ -~]*$")]


class Denied(Failed):
    """The provider has said no, and would again."""


class _Issued(BaseModel):
    access_token: _Token = Field(min_length=1)
    refresh_token: _Token | None = None
    expires_in: float | None = Field(None, allow_inf_nan=False)

    def as_grant(self, now: datetime, refresh_token: str | None) -> Grant:
        refresh_token = self.refresh_token or refresh_token
        if not self.expires_in or not 0 < self.expires_in < _TEN_YEARS:
            return Grant(self.access_token, refresh_token, None, None)
        life = timedelta(seconds=self.expires_in)
        return Grant(self.access_token, refresh_token, now + life - min(RENEWED_EARLY, life / 2), now + life)


async def exchange(engine: "Engine", secret: OpenSecret, grant_type: str, **fields: str) -> Grant:
    """Raises `Denied`, or any other failure."""
    assert secret.oauth
    oauth, asked_at, host = secret.oauth, engine.clock(), host_of(secret.oauth.token_address)
    request = await asyncio.to_thread(_request, oauth, secret.contents.given, grant_type, fields)
    public_only = not (oauth.private or is_private(oauth.token_address.host))
    match answer := await engine.http.send(request, ledger.new_key(), None, public_only=public_only):
        case LedInside():
            raise Failed(f"{host} leads to a private address. To allow that, say `private: true` in `oauth`.")
        case NeverLeft(why, passing):
            raise Failed(why, passing)
        case Unanswered(why):
            raise Failed(why, passing=True)
        case Answered():
            pass
        case _:
            assert_never(answer)
    body: dict[str, Any] = answer.body if isinstance(answer.body, dict) else {}
    if 200 <= answer.status < 300 and not body.get("error"):
        try:
            return _Issued.model_validate(body).as_grant(asked_at, fields.get("refresh_token"))
        except ValidationError:
            raise Failed(f"The reply from {host} holds no access token. Check token_url.") from None
    said = ": ".join(str(body[key]) for key in ("error", "error_description") if body.get(key))
    for sent in (secret.contents.given, *fields.values()):
        said = Mask(shown_as(secret.saved.name), sent).over(said)
    said = f" It said: {engine.masks.hide(said)[:300].rstrip('.')}." if said else ""
    why = f"{host} answered {answer.status}.{said}"
    if answer.status >= 500 or answer.status in (408, 429) or body.get("error") in _PASSING_ERRORS:
        raise Failed(why, True, answer.retry_after(engine.clock()))
    raise Denied(why) if said or answer.status == 401 else Failed(why)


def _request(oauth: OAuth, client_secret: str, grant_type: str, fields: dict[str, str]) -> HttpRequest:
    from wakeful.engine.outside.oauth import token_request

    return token_request(oauth, client_secret, grant_type, fields)
