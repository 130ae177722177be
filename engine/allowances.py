"""How much one sender may ask of this node: so many requests a second, and a fair share of memory."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from math import ceil

from wakeful.engine.refusals import TooMany

BURST_SECONDS = 60
MOST_BYTES = 200_000_000
"""Of bodies that are arriving, and as many again of those that wait for an answer."""


@dataclass(slots=True)
class Rate:
    """A token bucket."""

    per_second: int
    _filled_at: datetime
    _used: float = 0

    def take(self, count: int, now: datetime) -> TooMany | None:
        """The refusal, if there is no room. A batch needs room for one, and the rest is owed."""
        # A clock that is set back must not take anything away.
        earned = max((now - self._filled_at).total_seconds(), 0) * self.per_second
        self._used, self._filled_at = max(self._used - earned, 0), now
        if (over := self._used + 1 - self.per_second * BURST_SECONDS) <= 0:
            self._used += count
            return None
        why = f"This sender is over the limit of {self.per_second:,} a second, which --max-rate sets."
        return TooMany(why, ceil(over / self.per_second))


class Unanswered:
    """The bytes of requests that wait for an answer. When there are too many, those with the most are refused."""

    def __init__(self) -> None:
        self._by_sender: dict[str, int] = {}
        self._total = 0

    def hold(self, sender: str, size: int) -> None:
        held = self._by_sender.get(sender, 0)
        if self._total + size > MOST_BYTES and held and held + size > MOST_BYTES / len(self._by_sender):
            raise TooMany(f"Over {MOST_BYTES / 10**6:g} MB of requests wait for an answer, too many of them yours.", 1)
        self._by_sender[sender] = held + size
        self._total += size

    def release(self, sender: str, size: int) -> None:
        self._total -= size
        if held := self._by_sender.pop(sender, 0) - size:
            self._by_sender[sender] = held


@dataclass(slots=True, eq=False)
class Upload:
    sender: str
    received: bytearray = field(default_factory=bytearray)
    dropped: bool = False


class Uploads:
    """Bodies that are still arriving, when nothing can yet tell a stranger's from the real sender's.

    So a new one is never refused, which would let a few stalled uploads shut an ingress. Room is made
    by dropping the oldest, from the sender that has the most.
    """

    def __init__(self, largest: int) -> None:
        self._largest = largest
        self._sizes: dict[Upload, int] = {}
        self._by_sender: Counter[str] = Counter()

    def add(self, upload: Upload, chunk: bytes) -> None:
        if not upload.dropped:
            upload.received += chunk
            self._sizes[upload] = len(upload.received)
            self._by_sender[upload.sender] += len(chunk)
        while self._by_sender.total() > max(MOST_BYTES, self._largest):
            ((greediest, _),) = self._by_sender.most_common(1)
            oldest = next(each for each in self._sizes if each.sender == greediest)
            self.forget(oldest)
            oldest.received, oldest.dropped = bytearray(), True
        if upload.dropped:
            raise TooMany(f"Over {MOST_BYTES / 10**6:g} MB of bodies were arriving, and this had taken longest.", 1)

    def forget(self, upload: Upload) -> None:
        self._by_sender -= {upload.sender: self._sizes.pop(upload, 0)}
