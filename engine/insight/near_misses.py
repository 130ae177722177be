"""How a pattern that does not match a topic comes close to it."""

from difflib import SequenceMatcher
from typing import NamedTuple

from wakeful.engine.routing.topics import overlap

_A_SLIP = 0.7


class Miss(NamedTuple):
    likeness: float
    why: str


def miss(pattern: str, topic: str) -> Miss | None:
    """None unless one token is wrong, or the two differ only in how long they are."""
    wanted, found = pattern.split("."), topic.split(".")
    wrong = [(one, other) for one, other in zip(wanted, found, strict=False) if one not in (other, "*", ">")]
    if not wrong and len(wanted) < len(found):
        mended = f"{pattern.removesuffix('.*')}.>"
        return Miss(1, f'The topic is longer than the pattern. "{mended}" would match it.')
    if not wrong and len(wanted) == len(found) + 1:
        return Miss(1, f'The topic ends where the pattern goes on with "{wanted[-1]}".')
    if len(wrong) != 1:
        return None
    ((one, other),) = wrong
    likeness = SequenceMatcher(None, one.casefold(), other.casefold()).ratio()
    # Any two topics of two tokens are one token apart, so those must look like a slip.
    is_near = likeness >= _A_SLIP or (len(found) > 2 and wanted[0] == found[0])
    if is_near and overlap(".".join("*" if each == one else each for each in wanted), topic):
        return Miss(likeness, f'The pattern has "{one}" where the topic has "{other}".')
    return None
