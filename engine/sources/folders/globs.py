"""Which of a folder's files count."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field
from wcmatch import glob
from wcmatch._wcparse import PatternLimitException

_HIDDEN_OR_TEMPORARY = (
    *(".*", "*~", "~$*", "#*#", "Thumbs.db", "desktop.ini"),
    "*.{tmp,temp,swp,part,partial,filepart,crdownload,download}",
)
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.MATCHBASE | glob.IGNORECASE | glob.FORCEUNIX
_MOST_STARS = 6


def _fault_in(pattern: str) -> str | None:
    # wcmatch takes each of these as a pattern that no file will ever match.
    bare = re.sub(r"\\.|\[[!^]?\]?[^\]]*\]", "x", pattern)
    if "[" in bare or bare.count("{") != bare.count("}"):
        return "a bracket is not closed. Put \\ before one that is part of a name."
    if any(
        first > last for inside in re.findall(r"\[(.*?)\]", pattern) for first, last in re.findall("(.)-(.)", inside)
    ):
        return "a range runs backwards."
    if pattern.startswith("!"):
        return "there is no ! here. Put what should be left out in `ignore`."
    if "\\" in bare or {"", ".", ".."} & set(pattern.split("/")):
        return 'write a path from inside the folder, such as "*.csv" or "reports/**".'
    if len(re.findall(r"\*+", bare)) > _MOST_STARS:
        return f"it has more than {_MOST_STARS} stars."
    try:
        glob.compile(pattern, flags=_FLAGS, limit=100)
    except PatternLimitException:
        return "its braces make more than 100 patterns."
    return None


def _glob(pattern: str) -> str:
    if fault := _fault_in(pattern):
        raise ValueError(f'"{pattern}" is not a glob: {fault}')
    return pattern


GlobList = Annotated[
    list[Annotated[str, Field(max_length=200), AfterValidator(_glob)]],
    Field(max_length=100),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Globs:
    """A glob with no slash matches a name at any depth. Ignoring a directory ignores all that it holds."""

    def __init__(self, include: Sequence[str], ignore: Sequence[str], *, hidden: bool) -> None:
        self._include = glob.compile(include or "**", flags=_FLAGS, limit=0)
        self._ignore = glob.compile([*ignore, *(() if hidden else _HIDDEN_OR_TEMPORARY)], flags=_FLAGS, limit=0)

    def enter(self, directory: str) -> bool:
        return not self._ignore.match(f"{directory}/")

    def take(self, path: str) -> bool:
        """Whether a file counts, given that its directory was entered."""
        return self._include.match(path) and not self._ignore.match(path)

    def admit(self, path: str) -> bool:
        return self.take(path) and all(map(self.enter, accumulate(path.split("/")[:-1], "{}/{}".format)))
