"""Slack: an HMAC of a time and the body. Events come as JSON; commands and buttons come as forms."""

from datetime import datetime

from wakeful.engine.routing.paths import child
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.schemes.base import Contents, Message, Sample, Scheme, kinds_from
from wakeful.engine.sources.schemes.proofs import header, mac, mismatch, require_fresh, same, stamp

_EVENTS = (
    "app_mention message reaction_added reaction_removed app_home_opened member_joined_channel member_left_channel"
    " channel_created team_join file_shared link_shared app_uninstalled app_rate_limited"
)
_INTERACTIONS = "block_actions view_submission view_closed shortcut message_action"
_LONGEST_CERTIFICATE_CHECK = 200


class Slack(Scheme):
    kinds = {
        **kinds_from("Slack", dict.fromkeys(f"{_EVENTS} {_INTERACTIONS}".split(), "")),
        "command.*": "Someone typed a slash command, which is the last word.",
    }
    sample = Sample(
        {
            "type": "event_callback",
            "event_id": "EvTEST",
            "team_id": "TTEST",
            "event": {
                "type": "app_mention",
                "user": "UTEST",
                "channel": "CTEST",
                "text": "This is a test.",
                "ts": "1.0",
            },
        }
    )

    def verify(self, delivery: Delivery, secret: str, now: datetime) -> None:
        if _is_certificate_check(delivery):
            return
        given, timestamp = header(delivery, "X-Slack-Signature"), header(delivery, "X-Slack-Request-Timestamp")
        require_fresh(timestamp, now)
        if not same(given, _signature(delivery, secret, timestamp)):
            raise mismatch("Slack")

    def sign(self, delivery: Delivery, secret: str, now: datetime) -> Delivery:
        signature = _signature(delivery, secret, stamp(now))
        return delivery.with_headers({"x-slack-request-timestamp": stamp(now), "x-slack-signature": signature})

    def unpack(self, delivery: Delivery) -> Contents:
        if _is_certificate_check(delivery):
            return Contents([], reply="")
        body = delivery.read_payload()
        kind: tuple[object, ...]
        match body.data:
            case {"type": "url_verification", "challenge": str(challenge)}:
                return Contents([], reply=challenge)
            case {"type": "event_callback", "event": {"type": event}}:
                kind = (event,)
            case {"command": command}:
                kind = ("command", command)
            case _:
                kind = (child(body.data, "type"),)
        if delivery.is_form:
            # Slack would show the person any text in the reply, and any status but 200 as a failure.
            return Contents([Message(body, kind, child(body.data, "trigger_id"))], reply="")
        return Contents([Message(body, kind, child(body.data, "event_id"))])


def _is_certificate_check(delivery: Delivery) -> bool:
    """Slack sends these to a command's URL, unsigned. Nothing of one is kept."""
    return (
        len(delivery.body) <= _LONGEST_CERTIFICATE_CHECK
        and delivery.is_form
        and b"ssl_check=1" in delivery.body.split(b"&")
    )


def _signature(delivery: Delivery, secret: str, timestamp: str) -> str:
    return "v0=" + mac(secret.encode(), f"v0:{timestamp}:".encode() + delivery.body).hex()
