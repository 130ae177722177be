"""`wakeful serve`."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from wakeful.engine.doors.cli.common import Home, commands
from wakeful.engine.refusals import CannotStart

if TYPE_CHECKING:
    from wakeful.engine.settings import Settings


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Flags:
    host: str | None = None
    """The address to listen on. Default: 127.0.0.1."""
    port: int | None = None
    """Default: 8501."""
    database_url: str | None = None
    """A postgresql:// URL. Default: a DuckDB file in the home."""
    role: Annotated[list[str] | None, Parameter(negative=())] = None
    """A role that this node holds, for `runs_on`. Give it again for another. Default: every role."""
    public_url: str | None = None
    """Where senders and browsers reach the server, if that is through a proxy or tunnel."""
    max_body: str | None = None
    """The largest request. Default: 25MB."""
    max_rate: int | None = None
    """Events a second from one ingress, or calls from one key; a minute's worth may come at once. Default: 5000."""
    max_backlog: int | None = None
    """Tasks waiting for one agent, past which what would wake only that agent is refused. Default: 1000000."""
    max_runs: int | None = None
    """How many tasks this node runs at once. Default: 1000."""
    log_format: str | None = None
    """text, or json for one object a line. Default: text."""
    log_level: str | None = None
    """debug, info, warning or error. Default: info."""


NO_FLAGS = Flags()


@commands.command
def serve(*, home: Home = None, flags: Flags = NO_FLAGS) -> None:
    """Run the engine, the hooks, the API and the console. Each flag is also a WAKEFUL_* variable."""
    with starting():
        run(settings_from(home, flags))


@contextmanager
def starting() -> Iterator[None]:
    gc.disable()  # Until the server is up: importing makes many objects, and little garbage.
    try:
        yield
    except CannotStart as refusal:
        sys.exit(f"Wakeful cannot start. {refusal}")


def settings_from(home: Home, flags: Flags) -> "Settings":
    """The flags become variables, which the app reads too."""
    from wakeful.engine.settings import read_settings

    given = vars(flags) | {"home": home, "role": flags.role and ",".join(flags.role)}
    os.environ.update({f"WAKEFUL_{name.upper()}": str(value) for name, value in given.items() if value is not None})
    return read_settings()


def run(settings: "Settings") -> None:
    import uvicorn

    from wakeful.engine import logs

    # The app learns its address from Streamlit's options, as it does under `streamlit run`.
    os.environ.update(STREAMLIT_SERVER_ADDRESS=settings.host, STREAMLIT_SERVER_PORT=str(settings.port))
    logs.configure(settings)
    config = uvicorn.Config(
        "wakeful.app:app",
        host=settings.host,
        port=settings.port,
        access_log=False,
        log_config=None,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    # First, so that a port in use stops the server before any agent wakes, and an early webhook waits.
    listener = config.bind_socket()
    listener.listen(config.backlog)
    uvicorn.Server(config).run([listener])
