"""Saying that something has expired, and not that it never was."""

from wakeful.engine.refusals import NotFound, no_such
from wakeful.store import expired
from wakeful.store.reader import Reader
from wakeful.store.rows import Row


class Expired(NotFound):
    code = "expired"


def absence(reader: Reader, model: type[Row], noun: str, number: int) -> NotFound:
    """The refusal for an id that names no row."""
    if expired.may_have_expired(reader, model, number) and (before := expired.policy(reader).expired_before):
        when = before.isoformat(timespec="seconds")
        return Expired(f"{noun.capitalize()} {number} has expired, with the finished history from before {when}.")
    return no_such(noun, str(number))
