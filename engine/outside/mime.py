"""An email as the bytes that are sent."""

from datetime import datetime
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, formataddr

from wakeful.engine.declarations.email import Email, split

# Headers are set raw. Parsed, text that looks like an encoded word would be decoded, and differ from its card.
_AS_WRITTEN = SMTP.clone(refold_source="none")


def compose(email: Email, sender: str, message_id: str, date: datetime) -> bytes:
    is_plain = email.subject.isascii() and "=?" not in email.subject
    thread = dict.fromkeys(filter(None, [*email.references, email.in_reply_to]))
    headers = {
        "From": _people([sender]),
        "To": _people(email.to),
        "Cc": _people(email.cc),
        "Subject": Header(email.subject, "us-ascii" if is_plain else "utf-8", header_name="Subject").encode(),
        "Date": format_datetime(date),
        "Message-ID": message_id,
        "In-Reply-To": email.in_reply_to,
        "References": "\n ".join(thread),
        # RFC 3834, and Exchange's own: auto-responders leave it alone.
        "Auto-Submitted": "auto-replied" if email.in_reply_to else "auto-generated",
        "X-Auto-Response-Suppress": "OOF, AutoReply",
    }
    message = EmailMessage(_AS_WRITTEN)
    for name, value in headers.items():
        if value:
            message.set_raw(name, value)
    message.set_content(email.text, cte="quoted-printable")
    if email.html:
        message.add_alternative(email.html, subtype="html", cte="quoted-printable")
    return message.as_bytes()


def _people(spelled: list[str]) -> str:
    return ",\n ".join(formataddr(split(each)) for each in spelled)
