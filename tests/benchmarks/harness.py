"""What the benchmarks share: a default server in a new home, and a Markdown table."""

import os
import platform
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.servers import Process


@contextmanager
def scratch():
    with TemporaryDirectory(prefix="wakeful-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def default_server():
    """`wakeful serve`, not yet started."""
    with scratch() as folder:
        server = Process(folder / "home")
        try:
            yield server
        finally:
            server.kill()


def print_table(caption, headings, rows):
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{caption} {machine}.\n")
    for cells in (headings, ["---"] + ["---:"] * (len(headings) - 1), *rows):
        print("|", " | ".join(map(str, cells)), "|")
