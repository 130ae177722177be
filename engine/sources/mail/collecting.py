"""One look by a mailbox: each message past the bookmark, oldest first.

The bookmark holds the folder's `validity`, the `next` UID to read, the UID that the `baseline` ends before, and the
`tries` at a message that could not be fetched.
"""

from functools import partial
from hashlib import sha256

from wakeful.engine.declarations.mailbox import Mailbox
from wakeful.engine.outside.vault import Vault
from wakeful.engine.service import Offered
from wakeful.engine.sources.looks import Look, Place, Sighting
from wakeful.engine.sources.mail import messages
from wakeful.engine.sources.mail.imap import LARGEST_MESSAGE, Heading, Session
from wakeful.engine.work.outcomes import Failed
from wakeful.store.lookouts import Lookout

TRIES = 3

_HEADINGS_A_CALL = 500
_TEXT = {"type": "string"}
_TEXT_OR_NULL = {"type": ["string", "null"]}
_LIST = {"type": "array"}
_SCHEMA: dict[str, object] = {
    "type": "object",
    "properties": {
        "from": {"type": "object", "properties": {"name": _TEXT, "address": _TEXT}},
        **dict.fromkeys(("subject", "text"), _TEXT),
        **dict.fromkeys(("date", "message_id", "in_reply_to", "thread"), _TEXT_OR_NULL),
        **dict.fromkeys(("to", "cc", "reply_to", "attachments", "problems"), _LIST),
        "automatic": {"type": "boolean"},
    },
}


def offer(mailbox: Mailbox) -> Offered:
    return Offered(f"mail.{mailbox.name}.received", f"A message came to {mailbox.user}.", _SCHEMA)


def password_of(vault: Vault, lookout: Lookout) -> str:
    assert lookout.sealed_password
    return vault.open(lookout.sealed_password, lookout.key)


async def collect(look: Look, mailbox: Mailbox) -> None:
    place = await look.place()
    async with Session(mailbox, password_of(look.engine.vault, look.lookout), look.blocking).opened() as session:
        renumbered = place.get("validity") != session.validity
        uids = await session.uids_from(1 if renumbered else place["next"])
        if renumbered:
            # Read it all again. What was seen under the old numbers is known by its id.
            in_baseline = place["next"] < place["baseline"] if place else not mailbox.backfill
            baseline = uids[-1] + 1 if uids and in_baseline else 0
            await look.keep([], place := {"validity": session.validity, "next": 1, "baseline": baseline})
        collection = _Collection(look, session, place)
        for start in range(0, len(uids), _HEADINGS_A_CALL):
            await collection.take(uids[start : start + _HEADINGS_A_CALL])


class _Collection:
    def __init__(self, look: Look, session: Session, place: Place) -> None:
        self._look, self._session, self._place = look, session, place

    async def take(self, uids: list[int]) -> None:
        headings = await self._session.headings(uids)
        ids = {each.uid: _id(each.headers) for each in headings if b"message-id:" in each.headers.lower()}
        unseen = await self._look.unseen(list(ids.values()))
        quiet: list[Sighting] = []
        for heading in headings:
            id_, in_baseline = ids.get(heading.uid), heading.uid < self._place["baseline"]
            if id_ and (in_baseline or id_ not in unseen):
                quiet.append(Sighting(id_))
                continue
            if quiet:
                await self._keep(quiet, heading.uid)
                quiet = []
            await self._keep(await self._sight(heading, id_, in_baseline=in_baseline), heading.uid + 1)
        await self._keep(quiet, uids[-1] + 1)

    async def _sight(self, heading: Heading, id_: str | None, *, in_baseline: bool) -> list[Sighting]:
        raw, missing = await self._fetch(heading)
        if raw is None:
            return []
        # With no Message-ID, only the whole of it tells a message from another.
        id_ = id_ or await self._look.blocking(_id, raw)
        if in_baseline:
            return [Sighting(id_)]
        try:
            data = await self._look.parsing(partial(messages.read, raw, missing=missing))
        except Failed as failure:
            data = await self._look.blocking(partial(messages.read, heading.headers, missing=failure.why))
        return [Sighting(id_, data=data, left_out=data is None)]

    async def _fetch(self, heading: Heading) -> tuple[bytes | None, str | None]:
        """As much of the message as can be had, and why that is not all of it."""
        tries = self._place.get("tries", {}).get(str(heading.uid), 0)
        if tries >= TRIES:
            return (
                heading.headers,
                f"The server failed {TRIES} times to give this message, so only its heading is here.",
            )
        try:
            raw = await self._session.message(heading.uid)
        except Failed:
            await self._look.keep([], self._place | {"tries": {str(heading.uid): tries + 1}})
            raise
        too_large = heading.size > LARGEST_MESSAGE
        return raw, f"Only its first {LARGEST_MESSAGE // 10**6} MB were read." if too_large else None

    async def _keep(self, sightings: list[Sighting], next_uid: int) -> None:
        self._place = self._place | {"next": next_uid}
        await self._look.keep(sightings, self._place)


def _id(identifying: bytes) -> str:
    """Sender, date and subject count beside the Message-ID, since some programs give every message the same one."""
    return sha256(b" ".join(identifying.split())).hexdigest()
