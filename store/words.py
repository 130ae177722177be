"""Text as the words that a search matches. After changing this, raise the index's `_FORMAT`."""

from collections.abc import Iterator
from operator import add
from unicodedata import normalize

import regex

# Not every mark: in Devanagari or Thai, a mark is a vowel.
_ACCENT = regex.compile(r"[\u0300-\u036f]|(?=\p{Mn})[\p{scx=Hebrew}\p{scx=Arabic}]|[\u00ad\ufe00-\ufe0f]")
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_LETTER = r"[\p{L}\p{N}\p{M}]"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_RUN = regex.compile(rf"(?V1)({_UNSPACED}+)|([{_LETTER}--{_UNSPACED}]+)")

_FILLER = regex.compile(
    "an?|and|are|as|at|be|been|but|by|can|did|do|does|for|from|had|has|have|how|i|if|in|is|it|its|me|my|of|on|or|our"
    "|s|so|t|that|the|their|them|there|they|this|to|was|we|were|what|when|where|which|who|why|will|with|you|your"
)


def held_by(text: str) -> Iterator[str]:
    """Where a script does not set its words apart, each character and each pair of them is a word."""
    for unspaced, word in _runs(text):
        yield from (word,) if word else (*unspaced, *_pairs(unspaced))


def asked_by(query: str) -> list[str]:
    """Each once. English filler counts only in a query that has nothing else."""
    words = dict.fromkeys(each for unspaced, word in _runs(query) for each in _pairs(unspaced) or [word or unspaced])
    return [word for word in words if not _FILLER.fullmatch(word)] or list(words)


def _runs(text: str) -> list[tuple[str, str]]:
    folded = normalize("NFKD", text).casefold()
    if not folded.isascii():
        folded = normalize("NFC", _ACCENT.sub("", folded).translate(_STROKES))
    return _RUN.findall(folded)


def _pairs(run: str) -> list[str]:
    return list(map(add, run, run[1:]))
