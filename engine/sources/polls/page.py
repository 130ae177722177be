"""Part of a web page: its text is the one item."""

from difflib import unified_diff
from typing import Any

import httpx

from wakeful.engine.declarations.poll import Poll
from wakeful.engine.outside.http import Answered
from wakeful.engine.sources import markup
from wakeful.engine.work.outcomes import Failed

LONGEST_TEXT = 200_000
MOST_LINES = 10_000


def items_in(poll: Poll, url: httpx.URL, answer: Answered) -> list[Any]:
    from bs4 import UnicodeDammit

    if not isinstance(answer.body, str):
        raise Failed("The reply is JSON, not a web page. Choose the format json.")
    document = markup.parse(
        UnicodeDammit(answer.content, [answer.charset] if answer.charset else [], is_html=True).unicode_markup or ""
    )
    parts = document.select(poll.selector) if poll.selector else [document]
    if not parts:
        raise Failed(f'Nothing on the page matches "{poll.selector}". It may have changed, or be drawn by a script.')
    if len(text := markup.text_of(*parts)) > LONGEST_TEXT or text.count("\n") >= MOST_LINES:
        limit = f"{LONGEST_TEXT:,} characters or {MOST_LINES:,} lines"
        raise Failed(f"The text is over {limit}. Choose a smaller part with `selector`.")
    return [{"id": poll.url, "text": text}]


def difference(before: str, after: str) -> dict[str, Any]:
    lines = list(unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]
    return {
        "diff": "\n".join(lines),
        "added": [line[1:] for line in lines if line.startswith("+")],
        "removed": [line[1:] for line in lines if line.startswith("-")],
    }
