"""Rate limits, as GitHub and those who follow it state them."""

from datetime import UTC, datetime, timedelta

from wakeful.engine.outside.http import Answered

_SHORTEST = timedelta(seconds=1)
_UNSTATED = timedelta(minutes=1)
_LONGEST = timedelta(days=1)


def held_until(answer: Answered, now: datetime) -> datetime | None:
    """The time before which the server wants no more requests. A good reply can use up the quota too."""
    wait = answer.retry_after(now) if answer.status in (403, 429, 503) else None
    if wait is None and answer.headers.get("x-ratelimit-remaining") == "0":
        wait = _until_reset(answer.headers.get("x-ratelimit-reset", ""), now)
    if wait is None and (answer.status == 429 or (answer.status == 403 and "rate limit" in str(answer.body).lower())):
        wait = _UNSTATED
    return None if wait is None else now + min(max(wait, _SHORTEST), _LONGEST)


def _until_reset(epoch: str, now: datetime) -> timedelta:
    try:
        wait = datetime.fromtimestamp(int(epoch), UTC) - now
    except (ValueError, OverflowError, OSError):
        return _UNSTATED
    return wait if wait > timedelta(0) else _UNSTATED
