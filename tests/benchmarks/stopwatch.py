"""Timing what a server does, by the clock and by its CPU, and the doors that an op is called through."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from statistics import mean, median
from typing import NamedTuple

import psutil

from wakeful.engine.ops.registry import ops


class Taken(NamedTuple):
    ms: float
    cpu_ms: float
    """Of the server's own process. Other work on the machine changes it little."""


class Stopwatch:
    def __init__(self, server):
        self._process = psutil.Process(server.process.pid)
        self._laps = defaultdict(list)

    @contextmanager
    def timing(self, *label):
        cpu, began = self._cpu(), time.perf_counter()
        yield
        self._laps[label].append(Taken(1000 * (time.perf_counter() - began), 1000 * (self._cpu() - cpu)))

    def figures(self):
        """The first lap fills caches and imports libraries, so it counts only if it is the only one."""
        counted = {label: laps[1:] or laps for label, laps in self._laps.items()}
        # CPU time comes in steps of 10 ms, which a mean smooths.
        return {
            label: Taken(median(lap.ms for lap in laps), mean(lap.cpu_ms for lap in laps))
            for label, laps in counted.items()
        }

    def _cpu(self):
        return sum(self._process.cpu_times()[:2])


def by_api(server, op, arguments):
    return server.op(op, **arguments)


def by_mcp(server, op, arguments):
    params = {"name": ops()[op].tool_name, "arguments": arguments}
    called = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {"Authorization": f"Bearer {server.token}", "Accept": "application/json"}
    result = server.http.post("/mcp", json=called, headers=headers).json()["result"]
    assert not result["isError"], (op, result)
    return result["structuredContent"]


def by_command_line(server, op, arguments):
    command = [sys.executable, "-m", "wakeful", "op", op, json.dumps(arguments), "--home", server.home]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
