"""Text that someone is to approve: never cut short, and with nothing in it that cannot be seen."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from html import escape
from typing import Any

import streamlit as st

from wakeful.engine import documents
from wakeful.engine.refusals import Refusal

Row = tuple[str, Any]

_UNUSUAL = re.compile(r"[^\n\t -~]")
# Python takes these for printable: joiners, fillers, variation selectors and blanks.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U000e0100-\U000e01ef]"
)
_MOST_LINES = 40
_MOST_CHARACTERS = 4000

_RULE = "1px solid color-mix(in srgb, currentColor 12%, transparent)"
_FIXED = "font-family: monospace; font-size: .9rem"
_GRID = "display: grid; grid-template-columns: min(10rem, 30%) minmax(0, 1fr); margin: 0; padding: 0"
_CELL = f"margin: 0; padding: .3rem .9rem .3rem 0; font-weight: 400; border-top: {_RULE}"


def visible(text: str) -> str:
    """With each invisible or direction-changing character spelt out."""
    return _spelt_out(text, str)


def hides_something(document: Any) -> bool:
    return any(visible(each) != each for label, leaf in leaves(document) for each in (label, str(leaf)))


def leaves(value: Any, label: str = "") -> Iterator[Row]:
    """Each value in a document, by the keys that lead to it."""
    if isinstance(value, dict | list) and value:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from leaves(each, f"{label} → {key}" if label else str(key))
    else:
        yield label, value


def line(text: str) -> str:
    return f'<p class="wk" style="{_FIXED}; font-weight: 600; padding: .3rem 0">{_html(text)}</p>'


def passage(text: str, label: str = "", *, source: bool = False) -> str:
    heading = f'<p class="wk wk-quiet">{escape(label)}</p>' if label else ""
    words = f'<p class="wk" style="{_FIXED if source else ""}">{_html(text)}</p>'
    return f'<div style="border-top: {_RULE}; padding: .5rem 0">{heading}{_scrolling(words, text)}</div>'


def fields(rows: Iterable[Row]) -> str:
    cells = "".join(
        f'<dt class="wk wk-quiet" style="{_CELL}">{_html(label)}</dt><dd class="wk" style="{_CELL}">{value(each)}</dd>'
        for label, each in rows
    )
    return cells and f'<dl style="{_GRID}">{cells}</dl>'


def value(given: Any) -> str:
    """Text as it is, unless it could be taken for a number or the like; anything else as JSON."""
    if isinstance(given, str) and given.strip() and not _reads_as_json(given):
        return _scrolling(_html(given), given)
    return f'<span style="{_FIXED}">{_html(documents.dump(given).decode())}</span>'


def before_and_after(before: dict[str, Any], after: dict[str, Any]) -> str:
    def shown(side: dict[str, Any], name: str) -> str:
        return value(side[name]) if name in side else '<span class="wk-quiet">(none)</span>'

    cells = [f'<span class="wk-quiet">{title}</span>' for title in ("Field", "Before", "Now")]
    for name in before | after:
        cells += [_html(name), shown(before, name), f"<strong>{shown(after, name)}</strong>"]
    grid = "".join(f'<div class="wk" style="{_CELL}">{each}</div>' for each in cells)
    return f'<div style="{_GRID}; grid-template-columns: min(10rem, 30%) 1fr 1fr">{grid}</div>'


def draw(*parts: str) -> None:
    """Parts made by this module."""
    st.html(f"<div>{''.join(parts)}</div>")


def _scrolling(html: str, text: str) -> str:
    lines = text.count("\n") + 1
    if lines <= _MOST_LINES and len(text) <= _MOST_CHARACTERS:
        return html
    return (
        f'<div tabindex="0" style="max-height: 24rem; overflow-y: auto">{html}</div>'
        f'<p class="wk wk-problem">Scroll for all of it. Lines: {lines:,}. Characters: {len(text):,}.</p>'
    )


def _html(text: str) -> str:
    return _spelt_out(escape(text), "<mark>{}</mark>".format)


def _spelt_out(text: str, marked: Callable[[str], str]) -> str:
    def spell(found: re.Match[str]) -> str:
        character = found[0]
        is_seen = character.isprintable() and not _BLANK.match(character)
        return character if is_seen else marked(f"[U+{ord(character):04X}]")

    return _UNUSUAL.sub(spell, text)


def _reads_as_json(text: str) -> bool:
    with suppress(Refusal):
        documents.parse(text.encode())
        return True
    return False
