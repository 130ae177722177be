"""What a scheme must say."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

from wakeful.engine.journal import Body
from wakeful.engine.routing.topics import LONGEST
from wakeful.engine.sources.deliveries import Delivery

_ID_HEADERS = ("idempotency-key", "webhook-id", "x-delivery-id", "x-github-delivery")


class Message(NamedTuple):
    """What becomes one event."""

    body: Body
    kind: Sequence[object] = ()
    """The words of the topic after `hook.INGRESS`. Any that is empty or not text is left out."""
    id: object = None
    """What stays the same when the sender sends it again. It counts only if it is text."""


class Contents(NamedTuple):
    messages: Sequence[Message]
    reply: str | None = None
    """For a sender that wants this text and a 200, and not our 202."""


class Sample(NamedTuple):
    data: Any
    kind: str = ""
    """For the scheme's `kind_header`."""
    content_type: str = "application/json"


class Scheme(ABC):
    secret_in_url: ClassVar[bool] = False
    kind_header: ClassVar[str] = ""
    """The header that names the kind, if the body alone cannot."""
    kinds: ClassVar[Mapping[str, str]] = {">": "Whatever the sender posts."}
    """What the sender is known to send, for the topic catalog: a pattern after `hook.INGRESS.`, and its meaning."""
    sample: ClassVar[Sample] = Sample({"message": "This is a test."})

    def unfit(self, secret: str) -> str | None:
        """Why this secret could never verify anything, if it could not."""
        return None

    @abstractmethod
    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        """Raise `Unauthenticated`, saying why, unless the sender holds the secret."""

    @abstractmethod
    def sign(self, delivery: Delivery, secret: str, now: datetime) -> Delivery:
        """The delivery with the proof that its sender would add."""

    def unpack(self, delivery: Delivery) -> Contents:
        """What a verified delivery holds. Unless the scheme knows better: one message, of no kind."""
        delivery_id = next(filter(None, map(delivery.headers.get, _ID_HEADERS)), None)
        return Contents([Message(delivery.read(), id=delivery_id)])


def words_in(kind: object, separator: str = ".") -> list[str]:
    return kind[:LONGEST].split(separator) if isinstance(kind, str) else []


def kinds_from(sender: str, actions: Mapping[str, str]) -> dict[str, str]:
    """A scheme's `kinds`, from each subject and the actions on it, which are separated by spaces."""
    kinds = (f"{subject}.{each}".rstrip(".") for subject, listed in actions.items() for each in listed.split(" "))
    return {kind: f"{sender} sent {kind}." for kind in kinds}
