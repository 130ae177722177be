"""`wakeful demo`."""

import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from cyclopts import Parameter

from wakeful.engine.doors.cli.common import commands
from wakeful.engine.doors.cli.serving import NO_FLAGS, Flags, run, settings_from, starting

_HOME = "An empty folder, or an earlier demo's, to keep. Default: one that is removed afterwards."


@commands.command
def demo(
    *, home: Annotated[Path | None, Parameter(env_var="WAKEFUL_HOME", help=_HOME)] = None, flags: Flags = NO_FLAGS
) -> None:
    """Run the example packages on sample events, with stand-ins for the outside. It needs no key and no network."""
    # Once it has stopped, Uvicorn raises the signal again, which by default would leave the scratch folder behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with starting(), TemporaryDirectory(prefix="wakeful-demo-") as scratch:
        from wakeful.engine.demo.running import running

        settings = settings_from(home or Path(scratch, "home"), flags)
        with running(settings, Path(scratch, "vendor"), is_kept=home is not None):
            run(settings)
