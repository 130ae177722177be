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


@contextmanager
def cluster():
    """The URL of a new server, which is stopped and deleted afterwards."""
    programs, port, password = _programs(), free_port(), secrets.token_hex()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with TemporaryDirectory(prefix="wakeful-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run("initdb", "--username=wakeful", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8")
        run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k ''")
        try:
            yield f"postgresql://wakeful:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def _programs():
    # Debian keeps them off the PATH.
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        sys.exit("PostgreSQL's initdb was not found. Install PostgreSQL, or put its programs on the PATH.")
    return Path(found).parent


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with cluster() as url:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"WAKEFUL_TEST_POSTGRES": url}))
