"""JSON from outside: every digit kept, and nesting bounded."""

import re
from codecs import BOM_UTF8
from math import isinf
from typing import Any

from pydantic_core import from_json, to_json

from wakeful.engine.refusals import Invalid, Malformed

DEEPEST = 64

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def parse(json: bytes, what: str = "The body") -> Any:
    return read(json, what)[0]


def read(json: bytes, what: str) -> tuple[Any, bytes]:
    """The document, and JSON for it that is fit to store."""
    try:
        document = from_json(json := _mended(json), allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep(what) from None
        raise Malformed(f"{what} is not valid JSON: {error}.") from None
    check_depth(document, what)
    return document, json


def _mended(json: bytes) -> bytes:
    """Without a byte-order mark, and with U+FFFD for half an emoji, which JavaScript writes when it cuts text short."""
    json = json.removeprefix(BOM_UTF8)
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], json) if _SURROGATE.search(json) else json


def dump(document: Any, indent: int | None = None) -> bytes:
    return to_json(document, indent=indent, inf_nan_mode="null")


def kind_of(value: Any) -> type:
    return float if type(value) is int else type(value)


def same(one: Any, other: Any) -> bool:
    """Whether two documents are equal as JSON, where 1 is 1.0 and is not true."""
    if kind_of(one) is not kind_of(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other)


def identical(one: Any, other: Any) -> bool:
    """Whether nothing at all was edited, not even the order of keys. `==` would take 1 for true."""
    return repr(one) == repr(other)


def check_depth(document: Any, what: str) -> None:
    """Refuse nesting that could be stored, once wrapped in a request or a result, but not read again.

    The same walk refuses a number such as 1e999, which would be stored as null.
    """
    level: list[Any] = [[document]]
    for _ in range(DEEPEST + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if (kind := type(child)) is dict or kind is list or (kind is float and _refuse_infinity(child, what))
        ]
        if not level:
            return
    raise _too_deep(what)


def _refuse_infinity(number: float, what: str) -> bool:
    if isinf(number):
        raise Invalid(f"{what} holds a number beyond 1e308. Send it as text.")
    return False


def _too_deep(what: str) -> Invalid:
    return Invalid(f"{what} nests more than {DEEPEST} deep.")
