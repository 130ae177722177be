"""The secret itself in `Authorization`: as a bearer token, or as the password of basic auth."""

from base64 import b64decode
from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

from wakeful.engine.refusals import Unauthenticated
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes.base import Scheme
from wakeful.engine.sources.schemes.proofs import header, mismatch, same, unfit_for_a_header


class Bearer(Scheme):
    kinds: ClassVar[Mapping[str, str]] = {"received": "Whatever the sender posts."}

    def unfit(self, secret: str) -> str | None:
        return unfit_for_a_header(secret)

    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        if not same(self.token_in(delivery), secret):
            raise mismatch("the sender", "token")

    def sign(self, delivery: Delivery, secret: str, now: datetime) -> Delivery:
        return delivery.with_headers({"authorization": f"Bearer {secret}"})

    def token_in(self, delivery: Delivery) -> str:
        method, _, credentials = header(delivery, "Authorization").partition(" ")
        if method.lower() == "bearer":
            return credentials.strip()
        if method.lower() != "basic":
            raise Unauthenticated("The Authorization header must start with Bearer or Basic.")
        try:
            return b64decode(credentials).decode().partition(":")[2]
        except ValueError:
            raise Unauthenticated("Basic auth must be USER:SECRET, in base64.") from None
