"""A token in the URL, for a sender that can do nothing but post."""

from datetime import datetime
from typing import Any

from wakeful.engine.refusals import Unauthenticated
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes.base import Scheme, same

_ID_HEADERS = ("idempotency-key", "webhook-id", "x-delivery-id", "x-github-delivery")


class Token(Scheme):
    secret_in_url = True
    kinds = {"received": "Whatever is posted to the URL."}

    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        if not same(delivery.token, secret):
            raise Unauthenticated("The token in the URL is wrong. Use the whole URL that the ingress was given.")

    def delivery_id(self, delivery: Delivery, data: Any) -> str | None:
        return next(filter(None, map(delivery.headers.get, _ID_HEADERS)), None)
