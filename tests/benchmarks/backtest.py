"""How long a backtest takes over 100,000 stored events."""

import time
from concurrent.futures import ThreadPoolExecutor, wait

from benchmarks.harness import default_server, print_table
from support.agents import agent, send

EVENTS = 100_000


def watcher(where=None, **subscriber):
    do = send("https://api.example.com/orders", json={"order": "{{ event.data.id }}"})
    return agent(do, {"topic": "record.orders.created", "where": where or {}}, subscriber=subscriber, wired=False)


def measure(server, case, declaration, woken, **asked):
    with ThreadPoolExecutor(1) as pool:
        started, seen = time.perf_counter(), set()
        call = pool.submit(server.op, "agent/backtest", agent=declaration, since="1d", **asked)
        while wait([call], 0.2).not_done:
            seen.add(tuple(server.op("agent/backtest_progress").values()))
        seconds, result = time.perf_counter() - started, call.result()
    assert (result["events"], result["woken"]) == (EVENTS, woken), result["verdicts"]
    return case, f"{woken:,}", f"{woken - result['outcomes'].get('not_run', 0):,}", f"{seconds:.1f}", len(seen)


def main():
    with default_server() as server:
        server.start()
        rows = "\n".join(f"{number},{'open' if number % 100 else 'paid'},{number % 977}" for number in range(EVENTS))
        server.op("record/import", collection="orders", csv=f"id,state,cents\n{rows}")
        paid, keyed = watcher({"state": "paid"}), watcher(once="{{ event.data.id }}", title="{{ event.data.id }}")
        results = [
            measure(server, "routing: a filter", paid, EVENTS // 100, run=0),
            measure(server, "routing: every event wakes", watcher(), EVENTS, run=0),
            measure(server, "routing: with a title and a `once` key", keyed, EVENTS, run=0),
            measure(server, "a filter, and its reactions", paid, EVENTS // 100),
            measure(server, "every event wakes, and reactions", watcher(), EVENTS),
        ]
        server.op("agent/put", **paid)
        results.append(measure(server, "routing: beside a live version", watcher(), EVENTS, run=0))
        server.op("agent/put", **watcher(once="{{ event.data.id }}", title="Order {{ event.data.id }}"))
        results.append(measure(server, "routing: both with a title and a `once` key", keyed, EVENTS, run=0))
    headings = ["case", "tasks", "run", "seconds", "steps of progress seen"]
    print_table(f"A backtest over {EVENTS:,} events.", headings, results)


if __name__ == "__main__":
    main()
