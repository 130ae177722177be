"""GitLab: its secret token itself in a header, or a signing token as in Standard Webhooks."""

from datetime import datetime

from wakeful.engine.routing.paths import child
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes.base import Contents, Message, Sample, kinds_from
from wakeful.engine.sources.schemes.proofs import header, mismatch, same, unfit_for_a_header
from wakeful.engine.sources.schemes.standard import PREFIX, Standard

_KINDS = (
    "push tag_push issue work_item note merge_request pipeline build deployment release wiki_page feature_flag emoji"
)


class GitLab(Standard):
    kinds = kinds_from("GitLab", dict.fromkeys(_KINDS.split(), ""))
    sample = Sample(
        {
            "object_kind": "issue",
            "object_attributes": {
                "iid": 1,
                "action": "open",
                "title": "A test issue",
                "description": "This is a test.",
            },
            "project": {"id": 1, "path_with_namespace": "example/example"},
            "user": {"username": "example"},
        }
    )

    def unfit(self, secret: str) -> str | None:
        return super().unfit(secret) if secret.startswith(PREFIX) else unfit_for_a_header(secret)

    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        if secret.startswith(PREFIX) and "webhook-signature" in delivery.headers:
            super().verify(delivery, secret, now)
        elif not same(header(delivery, "X-Gitlab-Token"), secret):
            raise mismatch("GitLab", "token")

    def sign(self, delivery: Delivery, secret: str, now: datetime) -> Delivery:
        if secret.startswith(PREFIX):
            return super().sign(delivery, secret, now)
        return delivery.with_headers({"x-gitlab-token": secret})

    def unpack(self, delivery: Delivery) -> Contents:
        body, headers = delivery.read(), delivery.headers
        if not isinstance(kind := child(body.data, "object_kind"), str):
            kind = headers.get("x-gitlab-event", "").lower().removesuffix(" hook")
        # Not X-Gitlab-Event-UUID: webhooks that set each other off share one.
        return Contents([Message(body, (kind,), headers.get("webhook-id") or headers.get("idempotency-key"))])
