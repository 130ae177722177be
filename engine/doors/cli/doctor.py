"""`wakeful doctor`."""

import fcntl
import socket
import sys
from collections.abc import Iterable
from typing import Any

from wakeful.engine import home as homes
from wakeful.engine.doors.cli.common import Home, Token, Url, commands
from wakeful.engine.doors.client import CallFailed, Client
from wakeful.engine.refusals import CannotStart

_EXIT_CODES = {"ok": 0, "warning": 1, "problem": 2}
_PATIENCE_SECONDS = 45


@commands.command
def doctor(
    *,
    home: Home = None,
    url: Url = None,
    token: Token = None,
    host: str | None = None,
    port: int | None = None,
    database_url: str | None = None,
    public_url: str | None = None,
) -> None:
    """Check a server, running or stopped. Exits with 0 if all is well, 1 on a warning, and 2 on a problem.

    A running server checks itself. For one that is stopped, give the flags or variables that it starts with.
    """
    findings: Iterable[dict[str, Any]]
    try:
        if url or _is_in_use(homes.Home(home or homes.DEFAULT_HOME)):
            socket.setdefaulttimeout(_PATIENCE_SECONDS)
            findings = Client(home, url, token).post("system/check", b"{}")["items"]
        else:
            from wakeful.engine.doctor.examination import of_a_stopped_server
            from wakeful.engine.settings import read_settings

            settings = read_settings(home=home, host=host, port=port, database_url=database_url, public_url=public_url)
            findings = map(vars, of_a_stopped_server(settings))
    except CallFailed as failure:
        fix = "Check the token, which must be an owner's. If the server does not answer, read its log and restart it."
        findings = [{"check": "server", "verdict": "problem", "why": str(failure), "fix": fix}]
    except CannotStart as refusal:
        findings = [
            {"check": "settings", "verdict": "problem", "why": str(refusal), "fix": "See `wakeful serve --help`."}
        ]
    except PermissionError as error:
        why = f"This user cannot open {error.filename}."
        findings = [{"check": "home", "verdict": "problem", "why": why, "fix": "Run this as the server's user."}]
    sys.exit(max([_show(**each) for each in findings]))


def _is_in_use(home: homes.Home) -> bool:
    """Unlike claiming it, this makes no file."""
    try:
        with home.lock.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def _show(check: str, verdict: str, why: str, fix: str | None) -> int:
    start = f"{verdict:8} {check:11} "
    print(start + " ".join(why.split()), flush=True)
    if fix:
        print(" " * len(start) + f"Fix: {fix}", flush=True)
    return _EXIT_CODES[verdict]
