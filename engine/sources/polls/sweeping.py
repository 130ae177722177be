"""One look by a poll: every page, from the first to the last.

Its bookmark holds `swept` (a whole look has been made), the `since` mark, a web page's last `text`, and `pages`:
the ETag and next link of each URL.
"""

from datetime import datetime
from typing import Any

import httpx

from wakeful.engine import documents
from wakeful.engine.declarations.poll import Poll
from wakeful.engine.outside.hosts import host_of
from wakeful.engine.outside.http import Answered
from wakeful.engine.outside.reads import ApprovedReads
from wakeful.engine.service import Offered
from wakeful.engine.sources.looks import Look, Place, Sighting
from wakeful.engine.sources.polls import feed, items, json_list, limits, page
from wakeful.engine.work.outcomes import Failed

MOST_PAGES = 1000

_FORMATS = {"json": json_list.items_in, "feed": feed.items_in, "page": page.items_in}
_SCHEMA: dict[str, object] = {
    "type": "object",
    "properties": {"change": {"enum": ["new", "changed"]}, "id": {"type": "string"}, "item": {}},
}


def offer(poll: Poll) -> Offered:
    return Offered(f"poll.{poll.name}.item", f"Something is new or changed at {host_of(poll.address)}.", _SCHEMA)


async def sweep(look: Look, poll: Poll) -> None:
    await _Sweep(look, poll, await look.place()).run()


class _Sweep:
    def __init__(self, look: Look, poll: Poll, place: Place) -> None:
        self._look, self._poll, self._place = look, poll, place
        self._reads = ApprovedReads(look.engine, poll.address, poll.hosts, poll.secret)
        self._is_baseline = not (place.get("swept") or poll.backfill)
        self._ids: set[str] = set()
        self._nameless = 0

    async def run(self) -> None:
        poll, began, mark = self._poll, self._look.engine.clock(), self._place.get("since")
        url = str(poll.address.copy_set_param(poll.since, mark) if poll.since and mark else poll.address)
        visited = [url]
        while (following := await self._read(visited[-1])) and following not in visited:
            if self._look.held_until:
                raise _limited(self._look.held_until)
            if len(visited) == MOST_PAGES:
                raise Failed(f"The list has more than {MOST_PAGES:,} pages. Ask for larger pages, or fewer items.")
            visited.append(following)
        done = {"swept": True, "pages": {each: self._place["pages"][each] for each in visited}}
        # While nothing comes the mark stands still, and so the URL does, and its ETag stays of use.
        if poll.since and (self._ids or not mark) and not self._nameless:
            done["since"] = f"{began - poll.overlap:%Y-%m-%dT%H:%M:%SZ}"
        await self._look.keep([], self._place | done)
        if self._nameless:
            raise Failed(f'No id was found at "{poll.id}" in {self._nameless:,} of the items. Correct `id`.')

    async def _read(self, url: str) -> str | None:
        """Keep what is on one page, and give the URL of the next."""
        known = self._place.get("pages", {}).get(url, {})
        headers = self._poll.headers | ({"If-None-Match": known["etag"]} if known.get("etag") else {})
        final, answer = await self._reads.get(httpx.URL(url), headers)
        self._look.held_until = limits.held_until(answer, self._look.engine.clock())
        unchanged = answer.status == 304 and known.get("etag")
        if not unchanged and not 200 <= answer.status < 300:
            raise _limited(self._look.held_until) if self._look.held_until else _refused(final, answer)
        following = self._next(final, answer)
        if unchanged:
            return following or known.get("next")
        nameless = self._nameless
        sightings = await self._look.parsing(self._sight, final, answer)
        # A page that was not wholly understood must be sent again.
        etag = answer.headers.get("etag") if self._nameless == nameless else None
        self._place = self._place | {"pages": self._place.get("pages", {}) | {url: {"etag": etag, "next": following}}}
        await self._look.keep(sightings, self._place)
        return following

    def _next(self, url: httpx.URL, answer: Answered) -> str | None:
        links = httpx.Response(200, headers={b"link": answer.headers.get("link", "").encode()}).links
        return (
            str(self._reads.lead(url, links["next"]["url"]))
            if "next" in links and self._poll.format != "page"
            else None
        )

    def _sight(self, url: httpx.URL, answer: Answered) -> list[Sighting]:
        sightings = []
        for item in [] if answer.status == 204 else _FORMATS[self._poll.format](self._poll, url, answer):
            if (id_ := items.id_of(self._poll, item)) is None:
                self._nameless += 1
            # Two items with one id would otherwise take turns as a change, at every look.
            elif id_ not in self._ids:
                self._ids.add(id_)
                sightings.append(self._sighting(id_, item))
        return sightings

    def _sighting(self, id_: str, item: Any) -> Sighting:
        sighting = Sighting(id_, items.fingerprint(self._poll, item))
        if self._poll.format == "page":
            item = item | page.difference(self._place.get("text", ""), item["text"])
            self._place = self._place | {"text": item["text"]}
        if self._is_baseline:
            return sighting
        data = {"id": id_, "item": item}
        return sighting._replace(data={"change": "new", **data}, data_if_changed={"change": "changed", **data})


def _limited(until: datetime) -> Failed:
    return Failed(f"The server's rate limit holds requests until {until.isoformat(timespec='seconds')}.", passing=True)


def _refused(url: httpx.URL, answer: Answered) -> Failed:
    said = f" It said: {documents.dump(answer.body).decode()[:300]}" if answer.body else ""
    return Failed(f"GET {url} was answered {answer.status}.{said}", passing=answer.status >= 500)
