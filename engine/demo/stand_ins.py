"""The outside world, as servers on loopback."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from typing import Any

from wakeful.engine.demo import examples, samples
from wakeful.engine.demo.arrivals import Arrivals
from wakeful.engine.demo.homes import ARRIVALS
from wakeful.engine.demo.mail import Imap, Smtp
from wakeful.engine.demo.web import Api, Page
from wakeful.engine.refusals import CannotStart

Handler = Callable[..., BaseRequestHandler]


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(ConnectionError):  # A browser may hang up at any time.
            super().finish_request(request, client_address)


@contextmanager
def listening(earlier_ports: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """Gives each one's port, by its name or by the host that it stands in for."""
    arrivals = Arrivals()
    hosts = (host for example in examples.NAMES for host in examples.hosts_of(example))
    handlers: dict[str, Handler] = {
        **{host: partial(Api, host, samples.READS.get(host, {}), arrivals) for host in hosts},
        "imap": partial(Imap, samples.MAIL),
        "smtp": partial(Smtp, arrivals),
        "feed": partial(Page, "application/rss+xml", lambda: samples.FEED),
        ARRIVALS: partial(Page, "text/html", arrivals.page),
    }
    with ExitStack() as stack:
        yield {name: stack.enter_context(_serve(each, earlier_ports.get(name, 0))) for name, each in handlers.items()}


@contextmanager
def _serve(handler: Handler, port: int) -> Iterator[int]:
    try:
        server = _Server(("127.0.0.1", port), handler)
    except OSError as error:
        raise CannotStart(f"A stand-in cannot listen on port {port}: {error.strerror}. Give another --home.") from None
    with server:
        Thread(target=server.serve_forever, args=(0.1,), name="wakeful-stand-in", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
