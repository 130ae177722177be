"""Run as `python tether.py COMMAND…`: become the command, and see that it does not outlive Wakeful.

A server should stop when its input ends, but not all do, and a killed Wakeful can stop nothing. So a watcher
stays behind, and kills the process group once nobody is reading its standard error.
"""

import os
import select
import signal
import sys


def _watch() -> None:
    # The end of these two is how each side learns that the other has gone.
    os.close(0)
    os.close(1)
    hang_up = select.poll()
    hang_up.register(2, select.POLLHUP)
    hang_up.poll()
    os.killpg(0, signal.SIGKILL)


def _become(command: list[str]) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited.
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")


if __name__ == "__main__":
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # uvloop passes on more than the three standard files.
    if os.fork():
        _become(sys.argv[1:])
    else:
        _watch()
