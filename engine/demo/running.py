"""All that a demo adds to a server: its home's packages, the stand-ins, and a thread that tells the story."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Thread

import httpx

from wakeful.engine.demo import examples, homes, stand_ins
from wakeful.engine.demo.story import Story
from wakeful.engine.doors.client import CallFailed, Client
from wakeful.engine.home import Home
from wakeful.engine.settings import Settings

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAMPLES = 30
_WELCOME = """\
This is a demo of the packages {packages}.

  Real       The engine: webhooks and their signatures, tasks, sign-offs, secrets and host rules.
  Simulated  The events are samples. Stripe, GitHub, Resend, mail, a feed and a partner are stand-ins on loopback.
  No model   None is faked. Tasks that need one wait and say so, until you add yours under Connections.

Sign in below, approve a card under Sign-offs, and see it arrive: {arrivals}
Ctrl-C stops the demo, and {fate} its home.
"""


@contextmanager
def running(settings: Settings, vendor: Path, *, is_kept: bool) -> Iterator[None]:
    """Enter it before the server starts. `vendor` is where to make the folder that a file is dropped into."""
    home, demo = Home(settings.home), homes.admit(settings)
    with ExitStack() as stack:
        with home.claim():
            demo.ports = stack.enter_context(stand_ins.listening(demo.ports))
            addresses = {name: f"127.0.0.1:{port}" for name, port in demo.ports.items()}
            homes.mark(home, demo)
            for example in examples.NAMES:
                if not (home.path / "packages" / example).exists():
                    examples.install(example, home.path, addresses)
            home.server_url.unlink(missing_ok=True)
        vendor.mkdir()
        fate = "keeps" if is_kept else "removes"
        print(_WELCOME.format(packages=", ".join(examples.NAMES), arrivals=demo.arrivals_url, fate=fate), flush=True)
        stack.callback((stopped := Event()).set)
        Thread(target=_tell, args=(home, addresses, vendor, stopped), name="wakeful-demo", daemon=True).start()
        yield


def _tell(home: Home, addresses: Mapping[str, str], vendor: Path, stopped: Event) -> None:
    # Until our server has written its address, whatever has the port may be a real one.
    while not home.server_url.exists():
        if stopped.wait(0.05):
            return
    with httpx.Client(base_url=home.server_url.read_text(), trust_env=False, timeout=60) as http:
        story = Story(Client(home.path, None, None), http, addresses, vendor)
        _try(story.begin)
        while not stopped.wait(_SECONDS_BETWEEN_SAMPLES):
            _try(story.go_on)


def _try(part: Callable[[], None]) -> None:
    """A visitor may have deleted what it needs, or be stopping the server."""
    try:
        part()
    except (CallFailed, httpx.HTTPError) as error:
        log.warning("Some of the demo's sample events were not taken. %s", error)
