"""GitHub: an HMAC of the body, and the kind in a header."""

import hmac
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from wakeful.engine.journal import Body
from wakeful.engine.refusals import Unauthenticated
from wakeful.engine.routing.paths import child
from wakeful.engine.sources.deliveries import Delivery, json_body
from wakeful.engine.sources.schemes.base import Scheme, same


class GitHub(Scheme):
    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        signature = delivery.headers.get("x-hub-signature-256")
        if signature is None:
            raise Unauthenticated("There is no X-Hub-Signature-256 header. Give the webhook its secret on GitHub.")
        if not same(signature, "sha256=" + hmac.digest(secret.encode(), delivery.body, "sha256").hex()):
            raise Unauthenticated("The signature does not match. Check that GitHub has this ingress's secret.")

    def delivery_id(self, delivery: Delivery, data: Any) -> str | None:
        return delivery.headers.get("x-github-delivery")

    def kind(self, delivery: Delivery, data: Any) -> Sequence[object]:
        event = delivery.headers.get("x-github-event")
        return (event, child(data, "action")) if event else ()

    def read(self, delivery: Delivery) -> Body:
        # By default GitHub sends a form, with the JSON in one field.
        if delivery.is_form and isinstance(payload := delivery.form().get("payload"), str):
            return json_body(payload.encode(), "The form's payload")
        return delivery.read()
