"""The checks that schemes are made of."""

import hmac
from datetime import datetime

from wakeful.engine.refusals import Unauthenticated
from wakeful.engine.sources.deliveries import Delivery

_TOLERANCE_SECONDS = 300


def mac(key: bytes, signed: bytes) -> bytes:
    return hmac.digest(key, signed, "sha256")


def same(given: str, expected: str) -> bool:
    # As bytes: compare_digest raises on text that is not ASCII.
    return hmac.compare_digest(given.encode(), expected.encode())


def header(delivery: Delivery, name: str) -> str:
    if given := delivery.headers.get(name.lower()):
        return given
    raise Unauthenticated(f"There is no {name} header. Check that the sender has the secret, and uses this scheme.")


def mismatch(sender: str, proof: str = "signature") -> Unauthenticated:
    return Unauthenticated(f"The {proof} does not match. Check that {sender} and this ingress have the same secret.")


def stamp(now: datetime) -> str:
    return str(int(now.timestamp()))


def require_fresh(timestamp: str, now: datetime) -> None:
    """A signed time keeps an overheard delivery from being played again later."""
    if not (timestamp.isascii() and timestamp.isdigit() and len(timestamp) < 20):
        raise Unauthenticated("The signature's timestamp is not a number of seconds.")
    if abs(age := int(now.timestamp()) - int(timestamp)) > _TOLERANCE_SECONDS:
        raise Unauthenticated(
            f"The signature's timestamp is {abs(age):,} seconds {'old' if age > 0 else 'ahead'}, and the limit is"
            f" {_TOLERANCE_SECONDS}. Check this server's clock."
        )


def unfit_for_a_header(secret: str) -> str | None:
    return None if secret.isascii() else "This secret travels in a header, so it must be ASCII."
