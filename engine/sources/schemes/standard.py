"""Standard Webhooks, and Svix's names for its headers: an HMAC of an id, a time and the body."""

from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import datetime

from wakeful.engine.routing.paths import child
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes.base import Contents, Message, Sample, Scheme, words_in
from wakeful.engine.sources.schemes.proofs import header, mac, mismatch, require_fresh, same, stamp

PREFIX = "whsec_"


class Standard(Scheme):
    sample = Sample({"type": "example.tested", "data": {"message": "This is a test."}})

    def unfit(self, secret: str) -> str | None:
        with suppress(ValueError):
            if _key(secret):
                return None
        return f"A signing secret is {PREFIX} and then base64. Copy the whole of it from the sender."

    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        given, message_id, timestamp = (_header(delivery, name) for name in ("signature", "id", "timestamp"))
        require_fresh(timestamp, now)
        expected = _signature(delivery, secret, message_id, timestamp)
        if not any(same(each, expected) for each in given.split()):
            raise mismatch("the sender")

    def sign(self, delivery: Delivery, secret: str, now: datetime) -> Delivery:
        signature = _signature(delivery, secret, "msg_test", stamp(now))
        return delivery.with_headers(
            {"webhook-id": "msg_test", "webhook-timestamp": stamp(now), "webhook-signature": signature}
        )

    def unpack(self, delivery: Delivery) -> Contents:
        body = delivery.read()
        return Contents([Message(body, words_in(child(body.data, "type")), _header(delivery, "id"))])


def _header(delivery: Delivery, name: str) -> str:
    return delivery.headers.get(f"svix-{name}") or header(delivery, f"webhook-{name}")


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix(PREFIX).rstrip("=")
    return b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


def _signature(delivery: Delivery, secret: str, message_id: str, timestamp: str) -> str:
    # Latin-1 gives back a header's own bytes.
    signed = f"{message_id}.{timestamp}.".encode("latin-1") + delivery.body
    return "v1," + b64encode(mac(_key(secret), signed)).decode()
