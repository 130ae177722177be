"""A real NATS server on loopback, and a client that writes whatever bytes it is given."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

from support.dovecot import CERTIFY
from support.ports import listens
from support.waiting import PATIENCE_SECONDS, eventually, free_port

PROGRAM = shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin")
USER, PASSWORD = "shop", "p@ss/word+canary"


class Bus:
    """It has one stream, ORDERS, that takes `orders.>`."""

    def __init__(self, folder, flags):
        self.port, self._folder, self._flags = free_port(), folder, flags
        self.host = f"127.0.0.1:{self.port}"

    def stream(self, name="shop", **more):
        """The input of `stream/put`."""
        account = {"host": self.host, "user": USER, "password": PASSWORD}
        return {"name": name, "stream": "ORDERS", "backfill": True, **account, **more}

    def start(self):
        own = ["-a", "127.0.0.1", "-p", str(self.port), "-js", "-sd", ".", "--user", USER, "--pass", PASSWORD]
        self.process = subprocess.Popen([PROGRAM, *own, *self._flags], cwd=self._folder, stderr=subprocess.DEVNULL)
        eventually(lambda: listens(self.port), "NATS to listen")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def make(self, **config):
        assert "error" not in self.api("STREAM.CREATE.ORDERS", name="ORDERS", subjects=["orders.>"], **config)

    def api(self, subject, /, **request):
        return self.publish((f"$JS.API.{subject}".encode(), json.dumps(request).encode() if request else b""))[0]

    def orders(self, numbers):
        return self.publish(*((b"orders.paid", b'{"n":%d}' % each) for each in numbers))

    def publish(self, *messages):
        """Each is a subject, a payload and perhaps a block of headers. Gives the answers."""
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS) as wire, wire.makefile("rb") as lines:
            hello = json.dumps({"user": USER, "pass": PASSWORD, "verbose": False, "headers": True}).encode()
            wire.sendall(b"CONNECT %s\r\nSUB answers 1\r\n%s" % (hello, b"".join(_frame(*each) for each in messages)))
            answers = []
            while len(answers) < len(messages):
                line = lines.readline() or b"-ERR It hung up."
                assert not line.startswith(b"-ERR"), line
                if line.startswith(b"MSG"):
                    answers.append(json.loads(lines.read(int(line.split()[-1]))))
            return answers

    @property
    def consumers(self):
        return self.api("CONSUMER.LIST.ORDERS")["consumers"] or []

    @property
    def stored(self):
        return self.api("STREAM.INFO.ORDERS")["state"]["messages"]

    def await_acknowledgements(self):
        eventually(lambda: [each["num_pending"] + each["num_ack_pending"] for each in self.consumers] == [0], "acks")


def _frame(subject, payload, headers=b""):
    sizes = b"%d %d" % (len(headers), len(headers + payload)) if headers else b"%d" % len(payload)
    return b"%s %s answers %s\r\n%s%s\r\n" % (b"HPUB" if headers else b"PUB", subject, sizes, headers, payload)


@contextmanager
def nats(folder, *, tls=False):
    """With `tls` it has no stream, since this client speaks only in clear."""
    if not (PROGRAM and find_spec("nats")):
        pytest.skip("needs nats-server, and nats-py from the `nats` extra")
    folder.mkdir()
    bus = Bus(folder, ["--tls", "--tlscert", "certificate.pem", "--tlskey", "key.pem"] if tls else [])
    if tls:
        subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
        bus.certificate = (folder / "certificate.pem").read_text()
    bus.start()
    try:
        if not tls:
            bus.make()
        yield bus
    finally:
        bus.process.kill()
        bus.process.wait()


def hurry(monkeypatch):
    """NATS keeps real time, so a test's clock cannot move these."""
    short = {"jetstream.ACK_WAIT_SECONDS": 0.3, "jetstream.PULL_SECONDS": 0.1, "consumer.CHECK_SECONDS": 0.1}
    for name, seconds in short.items():
        monkeypatch.setattr(f"wakeful.engine.sources.streams.{name}", seconds)


def becomes(server, state, saying="", name="shop"):
    """The stream, once it is in this state."""

    def look():
        (stream,) = server.all("stream", f"name = '{name}'")
        return stream["state"] == state and saying in stream["why"] and stream

    return eventually(look, f'the stream to be {state}, saying "{saying}"')


def heard(server, count):
    """The events, once there are at least so many."""

    def look():
        events = server.all("event", "topic like 'nats.%'")
        return len(events) >= count and events

    return eventually(look, f"{count} events")


def numbers(events):
    return sorted(each["data"]["body"]["n"] for each in events)
