"""A throwaway PostgreSQL server on loopback, with default durability, from the installed programs.

`PYTHONPATH=tests uv run -m support.cluster COMMAND…` runs a command with WAKEFUL_TEST_POSTGRES naming one.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.waiting import free_port

HOW_TO_GET_PROGRAMS = "PostgreSQL's initdb was not found. Install PostgreSQL, or put its programs on the PATH."
# Debian keeps them off the PATH.
INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


class Cluster:
    def __init__(self, folder):
        self._folder, self._port, password = folder, free_port(), secrets.token_hex()
        self._options = f"-h 127.0.0.1 -p {self._port} -k ''"
        self.url = f"postgresql://wakeful:{password}@127.0.0.1:{self._port}/postgres"
        Path(folder, "password").write_text(password)
        if _USER:
            shutil.chown(folder, _USER)
            shutil.chown(Path(folder, "password"), _USER)
        self._run(
            "initdb", "--username=wakeful", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"
        )

    def start(self):
        self._run("pg_ctl", "start", "--log=log", f"--options={self._options}")

    def stop(self, mode="immediate"):
        """`immediate` is a crash, which the next start recovers from. `fast` is an orderly stop."""
        self._run("pg_ctl", "stop", f"--mode={mode}")

    def _run(self, program, *arguments):
        command = [Path(INITDB).with_name(program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=_USER, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def cluster():
    """A new server, which is stopped and deleted afterwards."""
    if not INITDB:
        sys.exit(HOW_TO_GET_PROGRAMS)
    with TemporaryDirectory(prefix="wakeful-postgres-") as folder:
        (server := Cluster(folder)).start()
        try:
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with cluster() as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"WAKEFUL_TEST_POSTGRES": server.url}))
