"""Runs the `wakeful` command with a fault point armed: `armed.py POINT kill|exit serve …`."""

import os
import signal
import sys

from wakeful.engine import faults
from wakeful.engine.doors.cli import main

if __name__ == "__main__":
    point, action = sys.argv.pop(1), sys.argv.pop(1)
    faults.arm(point, {"kill": lambda: os.kill(os.getpid(), signal.SIGKILL), "exit": sys.exit}[action])
    main()
