"""Shopify: an HMAC of the body, and the kind in a header."""

from base64 import b64encode
from datetime import datetime

from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes.base import Contents, Message, Sample, Scheme, kinds_from, words_in
from wakeful.engine.sources.schemes.proofs import header, mac, mismatch, same

_ACTIONS = {
    "orders": "create paid updated edited cancelled fulfilled partially_fulfilled delete",
    "refunds": "create",
    "fulfillments": "create update",
    "checkouts": "create update delete",
    "carts": "create update",
    "customers": "create update delete data_request redact",
    "products": "create update delete",
    "inventory_levels": "update connect disconnect",
    "disputes": "create update",
    "shop": "update redact",
    "app": "uninstalled",
}


class Shopify(Scheme):
    kind_header = "x-shopify-topic"
    kinds = kinds_from("Shopify", _ACTIONS)
    sample = Sample(
        {
            "id": 1,
            "name": "#1001",
            "test": True,
            "email": "buyer@example.com",
            "currency": "USD",
            "total_price": "25.00",
            "line_items": [{"title": "A test item", "quantity": 1, "price": "25.00"}],
        },
        "orders/create",
    )

    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        if not same(header(delivery, "X-Shopify-Hmac-Sha256"), _signature(delivery, secret)):
            raise mismatch("Shopify")

    def sign(self, delivery: Delivery, secret: str, now: datetime) -> Delivery:
        return delivery.with_headers({"x-shopify-hmac-sha256": _signature(delivery, secret)})

    def unpack(self, delivery: Delivery) -> Contents:
        kind = words_in(delivery.headers.get(self.kind_header), "/")
        # Not X-Shopify-Event-Id: the deliveries of several subscriptions share one.
        return Contents([Message(delivery.read(), kind, delivery.headers.get("x-shopify-webhook-id"))])


def _signature(delivery: Delivery, secret: str) -> str:
    return b64encode(mac(secret.encode(), delivery.body)).decode()
