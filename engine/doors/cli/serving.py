"""`wakeful serve`."""

import gc
import os
import sys
from typing import Annotated

from cyclopts import Parameter

from wakeful.engine.doors.cli.common import Home, commands
from wakeful.engine.refusals import CannotStart


@commands.command
def serve(
    *,
    home: Home = None,
    host: str | None = None,
    port: int | None = None,
    database_url: str | None = None,
    role: Annotated[list[str] | None, Parameter(negative=())] = None,
    public_url: str | None = None,
    max_body: str | None = None,
    max_rate: int | None = None,
    max_backlog: int | None = None,
    max_runs: int | None = None,
    log_format: str | None = None,
    log_level: str | None = None,
) -> None:
    """Run the engine, the hooks, the API and the console. Each flag is also a WAKEFUL_* variable.

    Parameters
    ----------
    host
        The address to listen on. Default: 127.0.0.1.
    port
        Default: 8501.
    database_url
        A postgresql:// URL. Default: a DuckDB file in the home.
    role
        A role that this node holds, for `runs_on`. Give it again for another. Default: every role.
    public_url
        Where senders and browsers reach the server, if that is through a proxy or tunnel.
    max_body
        The largest request. Default: 25MB.
    max_rate
        Events a second from one ingress, or calls from one key; a minute's worth may come at once. Default: 5000.
    max_backlog
        Tasks waiting for one agent, past which what would wake only that agent is refused. Default: 1000000.
    max_runs
        How many tasks this node runs at once. Default: 1000.
    log_format
        text, or json for one object a line. Default: text.
    log_level
        debug, info, warning or error. Default: info.
    """
    given = locals() | {"role": role and ",".join(role)}
    flags = {f"WAKEFUL_{name.upper()}": str(value) for name, value in given.items() if value is not None}
    gc.disable()  # Until the server is up: importing makes many objects, and little garbage.
    import uvicorn

    from wakeful.engine import logs
    from wakeful.engine.settings import read_settings

    os.environ.update(flags)
    try:
        settings = read_settings()
    except CannotStart as refusal:
        sys.exit(f"Wakeful cannot start. {refusal}")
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
