"""Every op and every page, on a small store and on a large one; and what the large one costs the race and a start."""

import os
import shutil
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Literal

import cyclopts

from benchmarks import calls, history
from benchmarks.harness import default_server, enter_the_race, print_table, scratch
from benchmarks.referee import FAULTS, Heat
from benchmarks.stopwatch import Stopwatch, by_api, by_command_line, by_mcp
from support.journey import chromium, new_window, settle
from support.models import ScriptedModel
from support.outside import Answer, Outside
from support.waiting import free_port
from wakeful.engine.ops.registry import ops as registry

QUICK_MS = 50

Parts = Annotated[tuple[Literal["ops", "pages", "rates"], ...], cyclopts.Parameter(consume_multiple=True)]

_DOORS = {"API": by_api, "MCP": by_mcp}
_BY_COMMAND_LINE = {"server/status": {}, "task/list": {}, "event/publish": {"topic": "app.unheard"}}
_PAGES = (
    *("", "signoffs", "tasks", "activity", "agent?name=agent-7", "task?id=500", "event?id=500", "edit?name=agent-7"),
    *("map", "topics", "data", "knowledge?domain=agent-7", "notebook", "connections", "team", "system"),
)


def ops(
    *,
    rows: int = 2_000_000,
    keep: Path | None = None,
    parts: Parts = ("ops", "pages", "rates"),
    repeats: int = 3,
    events: int = 10_000,
):
    """Measure on 1,000 rows in each table that grows, and then on `rows`.

    Parameters
    ----------
    keep
        A folder in which the stores are built once. Each run works on copies.
    repeats
        Calls of each op through each door, after one that is not counted.
    events
        Deliveries in each round of the race.
    """
    with scratch() as folder:
        homes = {f"{size:,} rows": _built(keep or folder, size) for size in (history.SEED_TASKS, rows)}
        if "ops" in parts:
            _report_ops({size: _time_ops(home, repeats) for size, home in homes.items()}, repeats)
        if "pages" in parts:
            _report("Each page and tab, drawn in Chromium.", {size: _time_pages(home) for size, home in homes.items()})
        if "rates" in parts:
            _report_rates({"empty": None} | dict([homes.popitem()]), events)


def _built(folder, rows):
    if not (home := folder / str(rows)).exists():
        print(f"Building a store of {rows:,} rows a table.", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        history.build(unfinished := folder / f"{rows}-unfinished", rows)
        unfinished.rename(home)
    return home


@contextmanager
def _server_on(home):
    with default_server() as server:
        if home:
            shutil.copytree(home, server.home)
            os.sync()  # Or the first commits would wait for the copy to reach the disk.
        server.http.timeout = 300
        yield server


def _time_ops(home, repeats):
    with _server_on(home) as server, Outside() as outside, ScriptedModel() as model, scratch() as folder:
        outside.default = lambda request: Answer(hang_up=request.path == "/held")
        watch, timed = Stopwatch(server.start()), set()

        def call(door, op, /, **arguments):
            timed.add(op)
            with watch.timing(" ".join(filter(None, [f"`{op}`", arguments.get("q")])), door):
                return _DOORS[door](server, op, arguments)

        with watch.timing("`agent/grid`, the first after a start", "API"):
            server.op("agent/grid")
        for part in (calls.reads, partial(calls.writes, server=server, outside=outside, model=model, folder=folder)):
            for door in [*_DOORS] * (repeats + 1):
                part(partial(call, door))
        for op, arguments in [*_BY_COMMAND_LINE.items()] * (repeats + 1):
            with watch.timing(f"`wakeful op {op}`", "CLI"):
                by_command_line(server, op, arguments)
        calls.once(partial(call, "API"))
        if left_out := registry().keys() - timed - calls.UNTIMED.keys():
            raise SystemExit(f"Add to benchmarks/calls.py a call of {', '.join(sorted(left_out))}.")
        return watch.figures()


def _time_pages(home):
    with _server_on(home) as server, chromium() as browser:
        watch, page = Stopwatch(server.start()), new_window(browser).new_page()

        def drawn():
            page.get_by_role("heading").first.wait_for()
            settle(page)
            assert not page.get_by_text("This page could not be drawn").count(), server.output

        page.goto(server.sign_in_link)
        drawn()
        for path in _PAGES:
            with watch.timing(f"/{path}", "load"):
                page.goto(f"{server.url}/{path}")
                drawn()
            for tab in page.locator('.st-key-tab [role="tab"]:not([role="tabpanel"] *)').all()[1:]:
                with watch.timing(f"/{path}, {tab.text_content()}", "tab"):
                    tab.dispatch_event("click")
                    drawn()
        return watch.figures()


def _report(caption, by_size, labels=None):
    *_, large = by_size.values()
    print_table(
        f"\n{caption} In ms: the wait, and the server's CPU.",
        ["what", "by", *(f"{size}{kind}" for size in by_size for kind in ("", ", CPU"))],
        [[*label, *(f"{ms:,.0f}" for each in by_size.values() for ms in each[label])] for label in labels or large],
    )


def _report_ops(by_size, repeats):
    *_, large = by_size.values()
    _report(f"Medians of {repeats} calls.", by_size, sorted(large))
    print("\nNot timed:", *(f"- `{op}`: {why}" for op, why in sorted(calls.UNTIMED.items())), sep="\n")
    by_api = [label for label in large if label[1] == "API"]
    reads = [label for label in by_api if registry()[label[0].split("`")[1]].kind == "read"]
    for what, labels in {"calls": by_api, "reads": reads}.items():
        _report(f"The slowest ten {what}.", by_size, sorted(labels, key=large.get, reverse=True)[:10])
        print()
        for size, figures in by_size.items():
            for door in _DOORS:
                quick = sum(figures[name, door].ms < QUICK_MS for name, by in labels if (name, door) in figures)
                total = sum((name, door) in figures for name, by in labels)
                print(f"- {size}, {door}: {quick} of {total} {what} took under {QUICK_MS} ms.")


def _rates(home, events):
    with _server_on(home) as server:
        began = time.perf_counter()
        server.start().http.get("/healthz").raise_for_status()
        ready, sink_port = time.perf_counter() - began, free_port()
        enter_the_race(server, sink_port)
        race = Heat([server.port], sink_port, events).run()
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) / 1000
        racer = server.op("agent/get", name="a-racer")["declaration"]
        server.op("agent/put", **racer | {"concurrency": 1})
        in_turn = Heat([server.port], sink_port, events // 20).run()
        assert not any(getattr(score, fault) for score in (race, in_turn) for fault in FAULTS), (race, in_turn)
        return {
            "ready, ms from start": 1000 * ready,
            "the race, actions a second": race.actions_a_second,
            "peak memory, MB": peak,
            "`concurrency: 1`, tasks a second": in_turn.actions_a_second,
        }


def _report_rates(homes, events, rounds=3):
    found = {size: [] for size in homes}
    for size in [*homes] * rounds:
        found[size].append(_rates(homes[size], events))
    table = {what: [median(each[what] for each in runs) for runs in found.values()] for what in found["empty"][0]}
    print_table(
        f"\nMedians of {rounds} rounds of {events:,} deliveries.",
        ["what", *homes, "ratio"],
        [[what, f"{empty:,.0f}", f"{large:,.0f}", f"{large / empty:.2f}"] for what, (empty, large) in table.items()],
    )


if __name__ == "__main__":
    cyclopts.run(ops)
