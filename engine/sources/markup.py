"""HTML as the text that a reader would see."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

_UNSEEN = {"title", "script", "style", "template", "noscript"}
_BLOCKS = """
    address article aside blockquote br caption dd details div dl dt fieldset figcaption figure footer form
    h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary table tr ul
""".split()  # noqa: SIM905
_AROUND = {**dict.fromkeys(_BLOCKS, "\n"), "td": " ", "th": " "}


def parse(html: str) -> "BeautifulSoup":
    from bs4 import BeautifulSoup

    # The doctype keeps the library from warning that a short text looks like a URL.
    # Python's own parser gives up on some bad markup, and takes quadratic time over other.
    return BeautifulSoup(f"<!doctype html>{html}", "lxml")


def text_of(*elements: "Tag") -> str:
    """A line for each block, so that rewrapping the HTML changes nothing."""
    lines = "\n".join("".join(_pieces(each)) for each in elements).split("\n")
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _pieces(element: "Tag") -> Iterator[str]:
    from bs4.element import PreformattedString, Tag

    # With a stack, since unclosed tags nest deeper than Python recurses.
    stack: list[tuple[object, bool]] = [(element, False)]
    while stack:
        node, keeps_lines = stack.pop()
        if isinstance(node, Tag):
            if node is element or node.name not in _UNSEEN:
                gap, keeps_lines = _AROUND.get(node.name, ""), keeps_lines or node.name == "pre"
                stack += [(gap, True), *((child, keeps_lines) for child in reversed(node.contents)), (gap, True)]
        elif isinstance(node, str) and not isinstance(node, PreformattedString):
            yield node if keeps_lines else node.replace("\n", " ")
