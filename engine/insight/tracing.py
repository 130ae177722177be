"""Rewriting one call's arguments, with a template for each value whose origin is known."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus

from wakeful.engine import documents
from wakeful.engine.insight.origins import Origin, Origins, Path, is_number, spelled
from wakeful.engine.ops.registry import Op
from wakeful.engine.refusals import Refusal

_SETTINGS = ("method", "secret", "timeout", "limit", "tool", "subscriber", "schema")
_OPENS_A_TAG = re.compile(r"\{(?=[{%#]| *event\.)")
_READ_AS_SYNTAX = re.compile(rf"{_OPENS_A_TAG.pattern}|\{{(?=\r|\Z)|\r")
_AUTHORITY = re.compile(r"[^/]*//[^/?#]*")
_JOINED_BEFORE = re.compile(r"(\w|\d[.,:-]|%)\Z")
_JOINED_AFTER = re.compile(r"\w|[.,:-]\d")
_PERCENT_ESCAPE = re.compile(r"%[0-9A-F]{2}")
_LAST_WORD = re.compile(r"(\w*\W{0,3}#|\w+)\W{0,4}\Z")


class _Hit(NamedTuple):
    start: int
    end: int
    origins: list[Origin]


class _Syntax(NamedTuple):
    """A kind of text, and what keeps another event's value from breaking out of its place there."""

    spell: Callable[[str], str]
    takes_text: Callable[[str], bool]
    """Whether text may stand after this much. Elsewhere only a number may."""
    quoted: str


_PROSE = _Syntax(str, lambda before: True, "{}")
_QUERY = _Syntax(
    lambda value: value.replace("'", "''"), lambda before: before.count("'") % 2 == 1, """{} | replace("'", "''")"""
)
_JSON = _Syntax(
    lambda value: documents.dump(value).decode()[1:-1],
    lambda before: re.sub(r"\\.", "", before).count('"') % 2 == 1,
    "({} | string | tojson)[1:-1]",
)


class Tracer:
    def __init__(self, origins: Origins, op: Op) -> None:
        self._origins, self._op = origins, op
        self.fixed: list[str] = []
        """The arguments that are, wholly or partly, the model's own."""
        self.doubts: list[str] = []

    def rewrite(self, args: Mapping[str, Any]) -> dict[str, Any]:
        # What a permission is narrowed by stays put, or the step would need the permission for everything.
        settings = {*_SETTINGS, self._op.scope, *self._op.marked("condition")}
        return {
            name: _as_written(value) if name in settings else self._value(value, (name,))
            for name, value in args.items()
        }

    def _value(self, value: Any, path: Path) -> Any:
        name = next(each for each in reversed(path) if isinstance(each, str))
        if origins := self._origins.of(value, name):
            return f"{{{{ {self._choose(origins, path).expression}{_conversion(origins[0].value, value)} }}}}"
        if isinstance(value, dict):
            return {key: self._value(each, (*path, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [self._value(each, (*path, at)) for at, each in enumerate(value)]
        if isinstance(value, str):
            return self._url(value, path) if path[0] in self._op.marked("uri") else self._text(value, path)
        if value is not None:
            self.fixed.append(spelled(path))
        return value

    def _text(self, text: str, path: Path) -> str:
        syntax = _QUERY if path == ("q",) else _JSON if _is_json(text) else _PROSE

        def fits(value: str, start: int) -> bool:
            return syntax.takes_text(text[:start]) or is_number(value)

        hits = self._hits(text, lambda value: {syntax.spell(value)}, fits)
        own, template = _pieces(text, hits), ""
        if any(re.search(r"\w", piece) for piece in own):
            self.fixed.append(spelled(path))
        for piece, hit in zip(own, hits, strict=False):
            origin = self._choose(hit.origins, path)
            inserted = (
                syntax.quoted.format(origin.expression) if syntax.takes_text(text[: hit.start]) else _number(origin)
            )
            template += f"{_escaped(piece)}{{{{ {inserted} }}}}"
        return template + _escaped(own[-1]) if hits else str(_as_written(text))

    def _url(self, url: str, path: Path) -> str:
        """A value may be the start of the URL, or lie in its path or query. It is never a part of the host."""
        host_ends = len(found[0]) if (found := _AUTHORITY.match(url)) else len(url)

        def fits(value: str, start: int) -> bool:
            if start == 0:
                return len(value) > host_ends + 1 and url.startswith(value)
            # In the path a template keeps its slashes, so it cannot stand for an encoded one.
            return start > host_ends and ("?" in url[:start] or url.count("%2F", start) == 0 or "/" not in value)

        hits = self._hits(url, _spellings_in_a_url, fits)
        own = [piece.replace("{", "%7B").replace("}", "%7D") for piece in _pieces(url, hits)]
        if not hits or re.search(r"/\d+\b|=[^&]", " ".join(_pieces(url, hits)).removeprefix(url[:host_ends])):
            self.fixed.append(spelled(path))
        inserted = [f"{{{{ {self._choose(hit.origins, path).expression} }}}}" for hit in hits]
        return "".join(piece + template for piece, template in zip(own, [*inserted, ""], strict=True))

    def _hits(self, text: str, spell: Callable[[str], set[str]], fits: Callable[[str, int], bool]) -> list[_Hit]:
        """Where known values stand in the text as words of their own. Of two that overlap, the longer is taken."""
        found = [
            _Hit(start, start + len(spelling), origins)
            for value in self._origins.texts()
            if len(value) <= len(text)
            for spelling in spell(value)
            for start, before in _places(spelling, text)
            if fits(value, start) and (origins := self._origins.of(value, before, in_prose=" " in text))
        ]
        taken: list[_Hit] = []
        for hit in sorted(found, key=lambda hit: hit.start - hit.end):
            if all(hit.end <= other.start or other.end <= hit.start for other in taken):
                taken.append(hit)
        return sorted(taken)

    def _choose(self, origins: list[Origin], path: Path) -> Origin:
        chosen, *others = origins
        if others:
            also = ", ".join(each.expression for each in others[:3])
            self.doubts.append(f"{spelled(path)} takes {chosen.expression}, but {also} had the same value.")
        elif any(isinstance(key, int) for key in chosen.path):
            self.doubts.append(f"{spelled(path)} takes {chosen.expression}, whatever is at that place in the list.")
        return chosen


def _places(spelling: str, text: str) -> Iterator[tuple[int, str]]:
    """Each place where it stands by itself, and the word before it."""
    start = text.find(spelling)
    while start >= 0:
        before = _PERCENT_ESCAPE.sub(" ", text[max(start - 60, 0) : start])
        if not (_JOINED_BEFORE.search(before) or _JOINED_AFTER.match(text, start + len(spelling))):
            yield start, word[1] if (word := _LAST_WORD.search(before)) else ""
        start = text.find(spelling, start + 1)


def _pieces(text: str, hits: list[_Hit]) -> list[str]:
    """What comes before, between and after the hits."""
    starts, ends = [0, *(hit.end for hit in hits)], [*(hit.start for hit in hits), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _spellings_in_a_url(value: str) -> set[str]:
    return {quote_plus(value), *(quote(value, safe) for safe in ("", "/", "/:@,"))}


def _conversion(found: Any, written: Any) -> str:
    if documents.kind_of(found) is documents.kind_of(written):
        return ""
    return {str: " | string", int: " | int", float: " | float"}.get(type(written), ' | string == "true"')


def _as_written(value: Any) -> Any:
    """A declaration's value that gives exactly this one."""
    if isinstance(value, dict):
        return {key: _as_written(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_written(each) for each in value]
    return _escaped(value) if isinstance(value, str) and _OPENS_A_TAG.search(value) else value


def _escaped(text: str) -> str:
    return _READ_AS_SYNTAX.sub(lambda found: f"{{{{ {found[0]!r} }}}}", text)


def _is_json(text: str) -> bool:
    with suppress(Refusal):
        return text.lstrip().startswith(("{", "[")) and bool(documents.parse(text.encode()))
    return False


def _number(origin: Origin) -> str:
    """An expression that fails, and so inserts nothing, if another event has text there."""
    if isinstance(origin.value, str):
        return f"{origin.expression} | {'float' if '.' in origin.value else 'int'}"
    return f"{origin.expression} + 0"
