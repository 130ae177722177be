"""What a scheme must say."""

import hmac
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar

from wakeful.engine.journal import Body
from wakeful.engine.sources.deliveries import Delivery


class Scheme(ABC):
    secret_in_url: ClassVar[bool] = False
    kinds: ClassVar[dict[str, str]] = {">": "Whatever the sender posts."}
    """What the sender is known to send, for the topic catalog: a pattern after `hook.INGRESS.`, and its meaning."""

    @abstractmethod
    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        """Raise `Unauthenticated`, saying why, unless the sender holds the secret."""

    @abstractmethod
    def delivery_id(self, delivery: Delivery, data: Any) -> str | None:
        """What stays the same when the sender sends it again."""

    def kind(self, delivery: Delivery, data: Any) -> Sequence[object]:
        """The words of the topic after `hook.INGRESS`. Any that is empty or not text is left out."""
        return ()

    def read(self, delivery: Delivery) -> Body:
        return delivery.read()


def same(given: str, expected: str) -> bool:
    # As bytes: compare_digest raises on text that is not ASCII.
    return hmac.compare_digest(given.encode(), expected.encode())
