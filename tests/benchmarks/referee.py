"""The race's referee. It posts signed GitHub deliveries, and counts the actions that reach its sink.

An engine must verify the signature, store the delivery before it answers 2xx, run one task for
it, and from that task POST {"n": issue.number, "title": issue.title} to the sink. The referee
shares the machine with the engine, so it speaks HTTP on bare streams to cost as little as it can.
"""

import asyncio
import hmac
import json
import statistics
import time
import uuid
from collections import Counter
from contextlib import closing, suppress
from itertools import cycle, islice
from typing import NamedTuple

from benchmarks.payload import issue_opened, title

SECRET = "race-secret"
HOOK = "/hooks/github"
FAULTS = ("lost", "repeated", "garbled", "unaccepted")

_CONNECTIONS = 64
_PATIENCE_SECONDS = 180
_WAIT_FOR_REPEATS_SECONDS = 0.3
_OK = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}"


class Score(NamedTuple):
    actions_a_second: float
    p50_ms: float
    """From sending a delivery to seeing its action."""
    unaccepted: int
    lost: int
    repeated: int
    garbled: int


class Heat:
    """`count` deliveries over the ports, at `rate` a second or else flat out. The sink answers after `delay`."""

    def __init__(self, ports, sink_port, count, rate=None, delay=0):
        self._ports, self._sink_port, self._rate, self._delay = ports, sink_port, rate, delay
        self._requests = [_delivery(number) for number in range(count)]
        self._accepted, self._arrived, self._seen, self._garbled = {}, {}, Counter(), 0

    def run(self):
        asyncio.run(self._run())
        delays = [self._arrived[number] - sent for number, sent in self._accepted.items() if number in self._arrived]
        if not delays:
            raise SystemExit(f"No action arrived, of {len(self._accepted)} deliveries accepted.")
        return Score(
            actions_a_second=len(delays) / (max(self._arrived.values()) - self._start),
            p50_ms=statistics.median(delays) * 1000,
            unaccepted=len(self._requests) - len(self._accepted),
            lost=len(self._accepted) - len(delays),
            repeated=self._seen.total() - len(self._seen),
            garbled=self._garbled,
        )

    async def _run(self):
        with closing(await asyncio.start_server(self._sink, "127.0.0.1", self._sink_port, backlog=1024)):
            self._start, unsent = time.perf_counter(), enumerate(self._requests)
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await asyncio.gather(
                        *(self._send(unsent, port) for port in islice(cycle(self._ports), _CONNECTIONS))
                    )
                    while len(self._arrived) < len(self._accepted):  # noqa: ASYNC110
                        await asyncio.sleep(0.02)
            await asyncio.sleep(_WAIT_FOR_REPEATS_SECONDS)

    async def _send(self, unsent, port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            for number, request in unsent:
                if self._rate:
                    await asyncio.sleep(self._start + number / self._rate - time.perf_counter())
                sent = time.perf_counter()
                writer.write(request)
                status_line, _ = await _message(reader)
                if status_line.split()[1].startswith(b"2"):
                    self._accepted[number] = sent

    async def _sink(self, reader, writer):
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                action = json.loads((await _message(reader))[1])
                if self._delay:
                    await asyncio.sleep(self._delay)
                number = action.get("n")
                self._garbled += type(number) is not int or action.get("title") != title(number)
                self._arrived.setdefault(number, time.perf_counter())
                self._seen[number] += 1
                writer.write(_OK)


def _delivery(number):
    body = json.dumps(issue_opened(number), separators=(",", ":")).encode()
    head = (
        f"POST {HOOK} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        f"X-GitHub-Event: issues\r\nX-GitHub-Delivery: {uuid.uuid4()}\r\n"
        f"X-Hub-Signature-256: sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}\r\n\r\n"
    )
    return head.encode() + body


async def _message(reader):
    """The first line and the body of one HTTP/1.1 message."""
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).split(b"\r\n")
    headers = dict(line.lower().partition(b":")[::2] for line in lines)
    return first, await reader.readexactly(int(headers.get(b"content-length", 0)))
