"""One or more forked servers, reached as through a load balancer by a client that tries again."""

import random
from contextlib import contextmanager, suppress
from functools import partial

import httpx

from support.forks import Forked
from support.nodes import SECRET_KEY
from support.servers import Driver
from support.waiting import eventually

PATIENCE_SECONDS = 120


class Fleet(Driver):
    def __init__(self, folder, size, database_url=None):
        self.nodes = [Forked(folder / f"node-{at}", database_url, secret_key=SECRET_KEY) for at in range(size)]
        self.tamperings = ()
        """For every start."""
        self.answered_500 = []
        self._reachable = frozenset()
        self._closed = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed = True
        for node in self.nodes:
            node.kill()

    @property
    def processes(self):
        return {node.process for node in self.nodes}

    def start(self, node, *tamperings):
        """As a supervisor would: a short lease can lapse in the middle of a start."""
        assert any(node.launch(*self.tamperings, *tamperings).comes_up() for _ in range(5)), node.log.read_text()
        self._reachable |= {node}

    def restart(self, node):
        with self.without(node):
            assert node.process.is_alive(), f"It died by itself. {node.log.read_text()}"
            node.kill()
            self.start(node)

    @contextmanager
    def without(self, node):
        self._reachable -= {node}
        yield
        self._reachable |= {node}

    def request(self, op, arguments=None, token=None):
        return self.answer_to(lambda node: node.request(op, arguments, token))

    def answer_to(self, ask):
        """The first response, from any node, that is not "try again"."""
        return eventually(partial(self._try, ask), "a node to answer", PATIENCE_SECONDS)

    def _try(self, ask):
        assert not self._closed
        if nodes := list(self._reachable):
            with suppress(httpx.TransportError):
                response = ask(random.choice(nodes))
                if response.status_code == 500:
                    self.answered_500.append(response.url.path)
                return response.status_code not in (500, 503) and response
        return None
