"""Masking: the value of a secret gives way to its name, wherever it turns up.

There are four places: the journal, the rows of a commit, what an op gives, and the process's log.
"""

import logging
import re
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from html.entities import html5
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakSet

from pydantic import BaseModel
from pydantic_core import SchemaValidator, core_schema

from wakeful.engine import documents
from wakeful.store.desks import Message
from wakeful.store.effects import Effect, Signoff
from wakeful.store.knowledge import Note, Revision
from wakeful.store.records import Record
from wakeful.store.rows import Row
from wakeful.store.tasks import Step, Task

if TYPE_CHECKING:
    from wakeful.engine.commit import Commit

D = TypeVar("D")

SHORTEST = 12
"""Masking a shorter value everywhere would shred ordinary text."""

COLUMNS: dict[type[Row], tuple[str, ...]] = {
    Task: ("title", "result", "error"),
    Step: ("input", "result", "error", "log"),
    Effect: ("outcome",),
    Signoff: ("title", "why", "value", "reason"),
    Record: ("data",),
    Message: ("text",),
    Note: ("text",),
    Revision: ("text",),
}
"""What is masked before it is stored. An effect's request must stay exact, so the door refuses it instead."""

_TELLTALE = 24
"""A value is looked for by so many of its last characters. Keys of one kind often start alike."""
_VALUES_A_SIEVE = 50


@dataclass(frozen=True)
class Mask:
    """One value, however a reply or an error has spelled it."""

    label: str
    value: str = field(repr=False)

    def over(self, document: D) -> D:
        masked: D = _replace(document, self._pattern, f"[{self.label}]") if self.value else document
        return masked

    def is_in(self, text: str) -> bool:
        return bool(self._pattern.search(text))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(_any_spelling(self.value))


class Masks:
    """Every value that is masked everywhere. It is changed in the writer, and used from any thread."""

    def __init__(self) -> None:
        self._search = _Search([])
        _hide_in_logs().add(self)

    def __bool__(self) -> bool:
        return bool(self._search.masks)

    def keep(self, commit: "Commit", label: str, values: Iterable[str | None]) -> None:
        """Show these values as `[label]`, in place of any that had the label, unless this commit fails."""
        before = self._search
        # A value that its own label spells out is no secret, and masking it would spoil the name.
        wanted = {each for each in values if each and len(each) >= SHORTEST and each not in label}
        if wanted == {each.value for each in before.masks if each.label == label}:
            return
        others = [each for each in before.masks if each.label != label]
        self._search = _Search([*others, *(Mask(label, each) for each in wanted)])
        commit.after_rollback.append(lambda: setattr(self, "_search", before))

    def found_in(self, document: Any) -> list[Mask]:
        """Those that a text, a document or a model holds. Bytes are taken for a document's JSON."""
        if not self or document is None:
            return []
        return self._search.through(document if isinstance(document, str | bytes) else documents.dump(document))

    def hide(self, document: D) -> D:
        """A masked copy, or the very same object if it holds none."""
        for mask in self.found_in(document):
            document = mask.over(document)
        return document


class _Search:
    def __init__(self, masks: Sequence[Mask]) -> None:
        # Longest first, since one value may hold another.
        self.masks = sorted(masks, key=lambda each: -len(each.value))

    def through(self, text: str | bytes) -> list[Mask]:
        for sieve in self._sieves:
            if sieve.isinstance_python(text):
                decoded = text.decode() if isinstance(text, bytes) else text
                return [each for each in self.masks if each.is_in(decoded)]
        return []

    @cached_property
    def _sieves(self) -> list[SchemaValidator]:
        """Pydantic's regex engine looks for all the values in one pass, which `re` cannot do quickly."""
        patterns = [_any_spelling(each.value[-_TELLTALE:]) for each in self.masks]
        return [
            SchemaValidator(core_schema.str_schema(pattern="|".join(patterns[start : start + _VALUES_A_SIEVE])))
            for start in range(0, len(patterns), _VALUES_A_SIEVE)
        ]


@cache
def _hide_in_logs() -> WeakSet[Masks]:
    """Libraries have handlers of their own, so a line is masked as it is made."""
    in_use: WeakSet[Masks] = WeakSet()
    make = logging.getLogRecordFactory()

    def make_masked(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make(*args, **kwargs)
        for masks in filter(None, list(in_use)):
            with suppress(Exception):  # A line that cannot be formatted is for its handler to report.
                _hide_in_line(masks, record)
        return record

    logging.setLogRecordFactory(make_masked)
    return in_use


def _hide_in_line(masks: Masks, record: logging.LogRecord) -> None:
    trace = "".join(traceback.format_exception(*record.exc_info)).rstrip() if record.exc_info else record.exc_text
    if masks.found_in(trace):
        record.exc_info, record.exc_text = None, masks.hide(trace)
    if masks.found_in(message := record.getMessage()):
        record.msg, record.args = masks.hide(message), ()


def _any_spelling(text: str) -> str:
    return "".join(map(_spellings_of, text))


@cache
def _spellings_of(character: str) -> str:
    """A pattern for one character: as it is, or escaped for JSON, a URL, HTML or Python. JSON may wrap any of them."""
    if character.isascii() and character.isalnum():
        return character
    utf8, utf16 = character.encode(), character.encode("utf-16-be").hex()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in utf8),
        "".join(rf"\\{{1,2}}x{byte:02x}" for byte in utf8),
        "".join(rf"\\{{1,4}}u{utf16[at : at + 4]}" for at in range(0, len(utf16), 4)),
        f"&#0*{ord(character)};|&#x0*{ord(character):x};",
        *(f"&{name}" for name, text in html5.items() if text == character and name.endswith(";")),
        *([r"\+"] if character == " " else []),
    ]
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,7}}{re.escape(character)}|{re.escape(utf8.decode('latin-1'))})"


def _replace(document: Any, pattern: re.Pattern[str], mask: str) -> Any:
    """Value by value, so the document keeps its shape."""
    match document:
        case str():
            return pattern.sub(lambda _: mask, document)
        case dict():
            return {_replace(key, pattern, mask): _replace(each, pattern, mask) for key, each in document.items()}
        case list() | tuple():
            return [_replace(each, pattern, mask) for each in document]
        case BaseModel():
            fields = {name: _replace(each, pattern, mask) for name, each in vars(document).items()}
            masked = document.model_copy(update=fields)
            masked.__pydantic_extra__ = _replace(document.model_extra, pattern, mask)
            return masked
    return mask if type(document) is int and pattern.fullmatch(str(document)) else document
