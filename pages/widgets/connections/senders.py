"""What to tell an operator about each webhook scheme's sender. A scheme with no entry gets plain advice."""

from typing import NamedTuple

from wakeful.engine.sources.schemes import SCHEMES


class Sender(NamedTuple):
    title: str
    setup: str = "Give the sender this URL and secret."
    """Markdown."""
    makes_the_secret: bool = False
    kinds: tuple[str, ...] = ()
    """Kinds of delivery, to suggest."""


_SENDERS = {
    "github": Sender(
        "GitHub",
        "In the repository, open **Settings → Webhooks → Add webhook**. Paste the URL into **Payload URL** and the"
        " secret into **Secret**, then choose the events to send. Either content type works.",
    ),
    "stripe": Sender(
        "Stripe",
        "In Stripe's dashboard, add a webhook endpoint with this URL. Stripe then shows the **signing secret** that"
        " this ingress needs, and retries whatever is refused meanwhile.",
        makes_the_secret=True,
    ),
    "standard": Sender(
        "Standard Webhooks or Svix",
        "Add an endpoint with this URL at the sender. It then shows the **signing secret** that this ingress needs.",
        makes_the_secret=True,
    ),
    "slack": Sender(
        "Slack",
        "This ingress needs the **Signing Secret** from the app's **Basic Information**. Once it has that, use this"
        " URL as the **Request URL** for events, commands and interactivity.",
        makes_the_secret=True,
    ),
    "gitlab": Sender(
        "GitLab",
        "In the project, open **Settings → Webhooks**. Paste the URL, and the secret as the **Secret token**. If"
        " GitLab makes you a **signing token**, which is safer, make that this ingress's secret instead.",
    ),
    "shopify": Sender(
        "Shopify",
        "Add a webhook with this URL, as JSON. This ingress needs the key that the store's webhooks page shows, or"
        " for an app's webhooks, its **client secret**.",
        makes_the_secret=True,
    ),
    "cloudevents": Sender("CloudEvents", "Give the sender this URL, and the secret as its bearer token."),
    "bearer": Sender(
        "Any sender, by a token or password",
        "Give the sender this URL, and the secret as its bearer token, or as its password with any user name.",
    ),
    "token": Sender("Any sender, by a secret URL", "Have the sender POST to this URL. Anyone who has it can deliver."),
}


def sender_of(scheme: str) -> Sender:
    kinds = tuple(kind for kind in SCHEMES[scheme].kinds if kind != ">") if scheme in SCHEMES else ()
    return _SENDERS.get(scheme, Sender(scheme.capitalize()))._replace(kinds=kinds)
