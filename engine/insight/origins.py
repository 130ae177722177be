"""Where a value that a model wrote came from: the event, an earlier result, or nowhere.

Equal values alone prove little, since 1, true and "open" are everywhere. A value is traced only if it is unusual,
or if the name that it was written under agrees with the name that it was found under.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from wakeful.engine import documents
from wakeful.engine.routing.jinja import as_text

Path = tuple[str | int, ...]

_MOST_VALUES = 50_000
_WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+|#")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_UNWRITABLE = re.compile(r"[{}]")
_IDS = {"id", "iid", "number", "#"}
_NAMES = {*_IDS, "name", "login", "username", "slug", "key", "sku", "code"}
_COMMON = {
    *("true", "false", "null", "none", "open", "opened", "closed", "done", "active", "pending", "failed", "error"),
    *("success", "created", "updated", "deleted", "default", "high", "medium", "normal", "text", "user", "main"),
    *("post", "patch", "delete", "head", "application/json", "text/plain", "404"),
}


class Origin(NamedTuple):
    rank: int
    """Of its document: the lowest is preferred."""
    path: Path
    value: Any

    @property
    def expression(self) -> str:
        return spelled(self.path)

    @property
    def key(self) -> list[str]:
        return words_in(next(each for each in reversed(self.path) if isinstance(each, str)))


class Origins:
    """Every value that the model had seen by some turn."""

    def __init__(self) -> None:
        self._documents = 0
        self._scalars: dict[str, list[Origin]] = defaultdict(list)
        self._containers: list[Origin] = []

    def add(self, path: Path, document: Any, *, given: Any = None) -> None:
        """What a result only echoes of the arguments that it was `given` did not come from it."""
        self._documents += 1
        echoes = {as_text(value) for _, value in leaves(given)}
        for place, value in islice(_values(path, document), _MOST_VALUES):
            origin = Origin(self._documents, place, value)
            if isinstance(value, dict | list):
                self._containers.append(origin)
            elif as_text(value) not in echoes:
                self._scalars[as_text(value)].append(origin)

    def texts(self) -> list[str]:
        """Each text and number, as it would be written."""
        return list(self._scalars)

    def of(self, value: Any, name: str, *, in_prose: bool = False) -> list[Origin]:
        """The likeliest origins of a value that was written under, or just after, this name. They are equally good."""
        if isinstance(value, dict | list):
            equal = [each for each in self._containers if each.value == value and documents.same(each.value, value)]
        else:
            equal = self._scalars.get(as_text(value), [])
        words = words_in(name)
        merits = [
            (each.rank, -agreement, each)
            for each in equal
            if (agreement := _agreement(each, words)) or _stands_alone(each, in_prose=in_prose)
        ]
        best = min((merit[:2] for merit in merits), default=None)
        return [each for *merit, each in merits if tuple(merit) == best]


def spelled(path: Path) -> str:
    keys = (f".{key}" if _IDENTIFIER.fullmatch(str(key)) else f"[{documents.dump(key).decode()}]" for key in path)
    return "".join(keys).removeprefix(".")


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def words_in(name: str) -> list[str]:
    return [word.lower().removesuffix("s") for word in _WORDS.findall(name)]


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    return (each for each in _values(path, value) if not isinstance(each[1], dict | list))


def _values(path: Path, document: Any) -> Iterator[tuple[Path, Any]]:
    """All that is not empty, the shallowest first."""
    waiting = deque([(path, document)])
    while waiting:
        path, value = waiting.popleft()
        if value not in (None, "", [], {}):
            yield path, value
        if isinstance(value, dict):
            waiting.extend(((*path, key), each) for key, each in value.items() if not _UNWRITABLE.search(key))
        elif isinstance(value, list):
            waiting.extend(((*path, at), each) for at, each in enumerate(value[:_MOST_VALUES]))


def _agreement(origin: Origin, words: list[str]) -> int:
    """How well a name fits a place: `issues/7` fits `issue.number`, and `id` fits `deal_id`."""
    key = origin.key
    if not (words and key) or origin.path == ("event", "id"):
        return 0
    is_id = key[-1] in _IDS
    owner = [word for each in origin.path[-2:] for word in words_in(str(each)) if word not in _IDS]
    names_its_owner = key[-1] in _NAMES and any(word in owner for word in words)
    return (key == words) + 2 * names_its_owner + (is_id and words[-1] in _IDS)


def _stands_alone(origin: Origin, *, in_prose: bool) -> bool:
    """Whether a value is unusual enough to be known with no name to go by."""
    if isinstance(origin.value, dict | list):
        inside = (origin._replace(path=path, value=value) for path, value in leaves(origin.value, origin.path))
        return any(_stands_alone(each, in_prose=False) for each in inside)
    text = as_text(origin.value).strip()
    if text.lower() in _COMMON:
        return False
    if is_number(text):
        return len(text.strip("-0.")) >= 2 and len(text) >= 3
    if not _NAMES.isdisjoint(origin.key[-1:]):
        return len(text) >= 3
    return len(text) >= 4 and not (in_prose and text.isalpha() and text.islower())
