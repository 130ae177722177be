"""Telling mail that a machine sent in answer to mail. Waking on it is how two robots talk for ever."""

from email.message import Message
from email.utils import parseaddr

_ONLY_ON_ANSWERS = ("X-Autoreply", "X-Autorespond", "X-Failed-Recipients")
_TO_MANY = ("bulk", "list", "junk")


def is_answer(message: Message) -> bool:
    """An automatic reply, a bounce or a receipt. An alert or a newsletter is none of these."""
    submitted = _word(message, "Auto-Submitted")
    return (
        submitted == "auto-replied"
        # Exchange marks its out-of-office replies so.
        or (submitted == "auto-generated" and "In-Reply-To" in message and not _is_to_many(message))
        or _word(message, "Precedence") == "auto_reply"
        or any(_word(message, name) not in ("", "no") for name in _ONLY_ON_ANSWERS)
        or _word(message, "Return-Path") == "<>"
        or _word(message, "Content-Type") == "multipart/report"
        or parseaddr(_raw(message, "From"))[1].lower().partition("@")[0] == "mailer-daemon"
    )


def is_automatic(message: Message) -> bool:
    """Whether RFC 3834 says not to answer it."""
    return _word(message, "Auto-Submitted") not in ("", "no") or _is_to_many(message)


def _is_to_many(message: Message) -> bool:
    return "List-Id" in message or _word(message, "Precedence") in _TO_MANY


def _word(message: Message, name: str) -> str:
    """A header's first word, without its parameters or comment."""
    return _raw(message, name).partition(";")[0].partition("(")[0].strip().lower()


def _raw(message: Message, name: str) -> str:
    # Unparsed, so that a malformed header cannot raise.
    return next((value[:500] for key, value in message.raw_items() if key.lower() == name.lower()), "")
