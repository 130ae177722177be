"""How long a large CSV takes to import, and how much memory the server needs for it."""

import time
from datetime import date, timedelta
from pathlib import Path

import cyclopts
import psutil

from benchmarks.harness import default_server, print_table
from support.agents import agent, publish


def deals(rows, stage):
    lines = (
        f'd{n},"Customer {n}, Ltd",buyer{n}@example.com,{n * 7 % 100_000}.{n % 100:02},{n % 99_999:05},'
        f"{'won' if n % 1000 == 0 else stage},{date(2024, 1, 1) + timedelta(n % 1000)},{n % 2 == 0}"
        for n in range(rows)
    )
    return "id,name,email,amount,zip,stage,closes_on,active\n" + "\n".join(lines)


def imports(*, rows: int = 100_000):
    """Import into a new server, then the same file again, then one that changes nearly every row."""
    figures = []
    for wake in (False, True):
        with default_server() as server:
            server.start().http.timeout = 300
            won = {"topic": "record.deals.*", "where": {"stage": {"$became": "won"}}}
            server.op("agent/put", **agent(publish(), won))
            process = psutil.Process(server.process.pid)
            for case, stage in (("new", "open"), ("the same again", "open"), ("changed", "lost")):
                csv = deals(rows, stage)
                began, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
                assert server.op("record/import", collection="deals", csv=csv, wake=wake)["imported"] == rows
                spent = f"{time.perf_counter() - began:.1f} s", f"{sum(process.cpu_times()[:2]) - cpu:.1f} s"
                figures.append([case, "yes" if wake else "no", *spent, f"{_peak_megabytes(process.pid):,} MB"])
    print_table(
        f"{rows:,} rows of 8 columns, over HTTP. One agent filters every event, and wants one in 1,000.",
        ["import", "waking", "time", "server's CPU", "server's peak memory so far"],
        figures,
    )


def _peak_megabytes(pid):
    with Path(f"/proc/{pid}/status").open() as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 // 10**6


if __name__ == "__main__":
    cyclopts.run(imports)
