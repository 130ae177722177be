"""Two edits of one declaration, made into one."""

from typing import Any, NamedTuple

from wakeful.engine.documents import same

_ABSENT = object()
# Half of one and half of another would be neither's, and perhaps not valid.
_KEPT_WHOLE = ("trigger", "do", "if", "open_items")


class Merged(NamedTuple):
    document: Any
    clashes: list[str]
    """The paths that both changed, where `mine` is kept."""


def merge(base: Any, mine: Any, theirs: Any, path: str = "") -> Merged:
    if _equal(mine, base):
        return Merged(theirs, [])
    if _equal(theirs, base) or _equal(theirs, mine):
        return Merged(mine, [])
    if path == "subscribers" and all(map(_has_names, (base, mine, theirs))):
        named, clashes = _by_key(_by_name(base), _by_name(mine), _by_name(theirs), path)
        return Merged(list(named.values()), clashes)
    if isinstance(mine, dict) and isinstance(theirs, dict) and path.rpartition(".")[2] not in _KEPT_WHOLE:
        return _by_key(base if isinstance(base, dict) else {}, mine, theirs, path)
    return Merged(mine, [path])


def _by_key(base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any], path: str) -> Merged:
    merged = {
        key: merge(base.get(key, _ABSENT), mine.get(key, _ABSENT), theirs.get(key, _ABSENT), f"{path}.{key}".strip("."))
        for key in mine | theirs
    }
    kept = {key: each.document for key, each in merged.items() if each.document is not _ABSENT}
    return Merged(kept, [clash for each in merged.values() for clash in each.clashes])


def _by_name(subscribers: list[dict[str, Any]]) -> dict[str, Any]:
    return {each["name"]: each for each in subscribers}


def _has_names(subscribers: Any) -> bool:
    return isinstance(subscribers, list) and len({each.get("name") for each in subscribers} - {None}) == len(
        subscribers
    )


def _equal(one: Any, other: Any) -> bool:
    return one is other or (_ABSENT not in (one, other) and same(one, other))
