"""A token in the URL, for a sender that can do nothing but post."""

from dataclasses import replace
from datetime import datetime

from wakeful.engine.refusals import Unauthenticated
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes.base import Scheme
from wakeful.engine.sources.schemes.proofs import same


class Token(Scheme):
    secret_in_url = True
    kinds = {"received": "Whatever is posted to the URL."}

    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        if not same(delivery.token, secret):
            raise Unauthenticated("The token in the URL is wrong. Use the whole URL that the ingress was given.")

    def sign(self, delivery: Delivery, secret: str, now: datetime) -> Delivery:
        return replace(delivery, token=secret)
