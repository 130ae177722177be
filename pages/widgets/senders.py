"""What to tell an operator about each webhook scheme's sender. A scheme with no entry gets plain advice."""

from typing import NamedTuple


class Sender(NamedTuple):
    title: str
    setup: str = "Give the sender this URL and secret."
    """Markdown."""
    kinds: tuple[str, ...] = ()
    """Common kinds of delivery, to suggest."""


_SENDERS = {
    "github": Sender(
        "GitHub",
        "In the repository, open **Settings → Webhooks → Add webhook**. Paste the URL into **Payload URL** and the"
        " secret into **Secret**, then choose the events to send. Either content type works.",
        ("issues.opened", "issues.*", "issue_comment.created", "pull_request.opened", "push", "release.published"),
    ),
    "token": Sender("Any sender, by a secret URL", "Have the sender POST to this URL. Anyone who has it can deliver."),
}


def sender_of(scheme: str) -> Sender:
    return _SENDERS.get(scheme) or Sender(scheme.capitalize())
