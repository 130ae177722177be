"""An RSS or Atom feed: each entry is an item, with the same fields whichever it is."""

from datetime import UTC, datetime
from io import BytesIO
from time import struct_time
from typing import Any

import httpx

from wakeful.engine.declarations.poll import Poll
from wakeful.engine.outside.http import Answered
from wakeful.engine.sources import markup
from wakeful.engine.work.outcomes import Failed


def items_in(poll: Poll, url: httpx.URL, answer: Answered) -> list[Any]:
    from feedparser.api import parse

    # Given text, the library would take it for a URL or a file name and open that.
    named = f"; charset={answer.charset}" if answer.charset else ""
    feed = parse(BytesIO(answer.content), response_headers={"content-type": f"application/xml{named}"})
    if not feed.get("version"):
        raise Failed("The reply is not an RSS or Atom feed. Give the feed's own URL, or choose another format.")
    # Feeds put the newest first.
    return [_item(dict(entry), entry.get("enclosures", []), url) for entry in reversed(feed.entries)]


def _item(entry: dict[str, Any], enclosures: list[dict[str, str]], url: httpx.URL) -> dict[str, Any]:
    title = _text(entry.get("title_detail"))
    text = _text(next(iter(entry.get("content", [])), None) or entry.get("summary_detail"))
    return {
        "id": entry.get("id") or entry.get("link") or title or text,
        "title": title,
        "link": _absolute(url, entry.get("link")),
        "author": entry.get("author"),
        "published": _time(entry.get("published_parsed")),
        "updated": _time(entry.get("updated_parsed")),
        "text": text,
        "tags": [tag["term"] for tag in entry.get("tags", [])],
        "enclosures": [{"url": _absolute(url, each.get("href")), "type": each.get("type")} for each in enclosures],
    }


def _text(content: dict[str, str] | None) -> str:
    if not content:
        return ""
    return markup.text_of(markup.parse(content["value"])) if "html" in content["type"] else content["value"]


def _absolute(url: httpx.URL, link: str | None) -> str | None:
    try:
        return link and str(url.join(link))
    except (httpx.InvalidURL, ValueError):
        return link


def _time(parts: struct_time | None) -> str | None:
    return datetime(*parts[:6], tzinfo=UTC).isoformat() if parts and parts.tm_year else None
