"""What the benchmarks share: a default server in a new home, the race's agent, and a Markdown table."""

import os
import platform
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.referee import SECRET
from support.agents import agent, send
from support.servers import Process


@contextmanager
def scratch():
    with TemporaryDirectory(prefix="wakeful-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def default_server(database_url=None, *flags):
    """`wakeful serve`, not yet started."""
    with scratch() as folder:
        server = Process(folder / "home", database_url, *flags)
        try:
            yield server
        finally:
            server.kill()


def enter_the_race(server, sink_port):
    """Set a running server up to do what the referee asks."""
    sink = f"127.0.0.1:{sink_port}"
    action = {"n": "{{ event.data.issue.number }}", "title": "{{ event.data.issue.title }}"}
    racer = agent(send(f"http://{sink}/", json=action), {"topic": "hook.github.issues.opened"}, name="a-racer")
    server.op("ingress/create", name="github", scheme="github", secret=SECRET)
    server.op("agent/put", **racer, concurrency=1000, outside=[{"host": sink, "signoff": "never"}])


def print_table(caption, headings, rows):
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{caption} {machine}.\n")
    for cells in (headings, ["---"] + ["---:"] * (len(headings) - 1), *rows):
        print("|", " | ".join(map(str, cells)), "|")
