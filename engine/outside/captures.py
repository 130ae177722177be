"""Reading what a program writes, on the engine's loop, and keeping only so much of it."""

import asyncio
import os
from typing import Self

KEPT_BYTES = 256_000
LARGEST_OUTPUT = 100_000_000


class Capture:
    """A real pipe, which a script can open again as /dev/stderr. The loop's own would be a socket, which it cannot."""

    def __init__(self, *, keeps_the_end: bool) -> None:
        self._keeps_the_end, self._kept, self._size = keeps_the_end, b"", 0

    def __enter__(self) -> Self:
        reading, self.inlet = os.pipe()
        os.set_blocking(reading, False)
        self._outlet = os.fdopen(reading, "rb", buffering=0)
        asyncio.get_running_loop().add_reader(reading, self._take)
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.inlet)
        while not self._outlet.closed and self._take():
            pass
        self._close()

    @property
    def is_cut(self) -> bool:
        return self._size > KEPT_BYTES

    @property
    def overflowed(self) -> bool:
        return self._size > LARGEST_OUTPUT

    @property
    def text(self) -> str:
        text, mark = self._kept.decode(errors="replace"), f"[{self._size - KEPT_BYTES:,} more bytes were cut]"
        if not self.is_cut:
            return text
        return f"{mark}\n{text}" if self._keeps_the_end else f"{text}\n{mark}"

    def _take(self) -> bool:
        chunk = self._outlet.read(KEPT_BYTES) or b""
        self._size, joined = self._size + len(chunk), self._kept + chunk
        self._kept = joined[-KEPT_BYTES:] if self._keeps_the_end else joined[:KEPT_BYTES]
        if self.overflowed:
            self._close()  # The program's next write fails.
        return bool(chunk)

    def _close(self) -> None:
        if not self._outlet.closed:
            asyncio.get_running_loop().remove_reader(self._outlet.fileno())
            self._outlet.close()
