"""The network between a server and its PostgreSQL, as a relay on loopback that a test can break."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, database_url):
        super().__init__(("127.0.0.1", 0), _Link)
        parts = urlsplit(database_url)
        self.database = parts.hostname, parts.port or 5432
        self.url = database_url.replace(parts.netloc.rpartition("@")[2], f"127.0.0.1:{self.server_address[1]}")
        self.sockets, self.silenced = [], set()
        self.fault = None
        self.cue = None
        """Once the server sends these bytes, the relay is silent."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self._hang_up()

    @contextmanager
    def cut(self):
        self.fault = "cut"
        self._hang_up()
        yield
        self.fault = None

    @contextmanager
    def silent(self, cue):
        """Connections stay open at both ends and carry nothing more, even afterwards."""
        self.cue = cue
        yield
        self.cue = self.fault = None

    def carry(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.cue and self.cue in data:
                    self.fault, self.silenced = "silent", set(self.sockets)
                if self.fault is None and source not in self.silenced:
                    target.sendall(data)
            if source not in self.silenced:
                target.shutdown(socket.SHUT_RDWR)

    def _hang_up(self):
        for each in self.sockets.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


class _Link(BaseRequestHandler):
    def handle(self):
        relay = self.server
        if relay.fault == "cut":
            return
        database = socket.create_connection(relay.database)
        relay.sockets += [self.request, database]
        for each in (self.request, database):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=relay.carry, args=(database, self.request), daemon=True).start()
        relay.carry(self.request, database)
