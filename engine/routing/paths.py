"""Reaching into JSON. Only keys and positions lead anywhere: a Python attribute never does."""

from collections.abc import Iterable
from typing import Any, Final

MISSING: Final = object()


def child(value: Any, key: object) -> Any:
    if isinstance(value, dict):
        return value.get(str(key), MISSING)
    if isinstance(value, list | tuple):
        try:
            return value[int(key)]  # type: ignore[call-overload]
        except (IndexError, TypeError, ValueError):
            pass
    return MISSING


def follow(value: Any, path: Iterable[str]) -> Any:
    for key in path:
        value = child(value, key)
    return value
