"""The grid with 1,000 agents, 100 distinct open-item queries and a million tasks; and what open tabs cost the race."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import cyclopts
import duckdb

from benchmarks import history
from benchmarks.harness import default_server, enter_the_race, print_table
from benchmarks.referee import Heat
from support.agents import agent, publish
from support.journey import chromium
from support.waiting import free_port
from wakeful.engine.home import Home

AGENTS = 1000
QUERIES = 100
COLLECTIONS = 5
RECORDS = 10_000
TABS = 5


def fill(server, tasks):
    history.seed(server.start())
    server.stop()
    history.multiply(server.home, tasks // history.SEED_TASKS)
    with duckdb.connect(Home(server.home).store) as store:
        store.execute(f"UPDATE task SET agent = 'agent-' || id % {AGENTS}")
    server.start()
    table = "id,state,size\n" + "".join(f"r{n},{'open' if n % 3 else 'shut'},{n % 200}\n" for n in range(RECORDS))
    for number in range(COLLECTIONS):
        server.op("record/import", collection=f"items-{number}", csv=table, id_column="id")
    for number in range(AGENTS):
        trigger = {"topic": f"app.order.{number}"} if number % 2 else {"cron": f"{number % 60} 3 1 6 *"}
        collection = f"items-{number % COLLECTIONS}"
        counted = {"collection": collection, "q": f"state = 'open' and size >= {number % QUERIES}"}
        ledger = {"ledger": {"collection": collection, "id": f"r{number}"}} if number % 4 == 0 else {}
        server.op("agent/put", **agent(publish(), trigger, name=f"agent-{number}", open_items=counted, **ledger))


def timed(action, before=lambda turn: None, turns=15):
    taken = []
    for turn in range(turns):
        before(turn)
        began = time.perf_counter()
        action(turn)
        taken.append(1000 * (time.perf_counter() - began))
    return f"{median(taken):,.0f} ms", f"{max(taken):,.0f} ms"


def of_the_op(server):
    def ask(turn):
        server.request("agent/grid").raise_for_status()

    def change_a_record(turn):
        server.op("record/put", collection="items-0", id="new", data={"turn": turn})

    def run_a_task(turn):
        server.publish("app.order.1")
        server.settled_tasks("status = 'ready'")

    yield "`agent/grid`, nothing changed", *timed(ask, ask)
    yield "`agent/grid`, after a task", *timed(ask, run_a_task)
    yield f"`agent/grid`, after a change to {RECORDS:,} counted records", *timed(ask, change_a_record)
    server.stop()
    server.start()
    yield "`agent/grid`, the first after a start", *timed(ask, turns=1)


def of_the_page(server, page):
    def leave(turn):
        page.get_by_test_id("stTopNavLink").filter(has_text="Sign-offs").click()
        page.get_by_role("heading", name="Sign-offs", exact=True).wait_for()
        page.wait_for_timeout(1000)

    def come_back(turn):
        page.get_by_test_id("stTopNavLink").filter(has_text="Standing agents").click()
        page.wait_for_function("document.querySelectorAll('.wk-spark').length >= 20")

    def change(turn):
        server.op("agent/put", **agent(publish(), name="a-changing-one", purpose=f"Turn {turn}"))
        page.wait_for_function(f"document.body.textContent.includes('Turn {turn}')", polling=20)

    page.goto(server.url)
    yield "The page, drawn", *timed(come_back, leave, 7)
    page.goto(f"{server.url}/?sort=By+name")
    page.locator(".wk-spark").first.wait_for()
    yield "A change, on screen", *timed(change, lambda turn: page.wait_for_timeout(3000 + 150 * turn), 7)


def of_the_race(server, window, events):
    sink_port = free_port()
    enter_the_race(server, sink_port)
    speeds = {0: [], TABS: []}
    for count in [0, TABS] * 3:
        tabs = [window.new_page() for _ in range(count)]
        for tab in tabs:
            tab.goto(f"{server.url}/?sort=By+name")
            tab.locator(".st-key-row-agent-a-racer").wait_for()
        with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
            speeds[count].append(pool.submit(Heat([server.port], sink_port, events).run).result().actions_a_second)
        for tab in tabs:
            tab.close()
    for count, found in speeds.items():
        yield f"The race, {count} tabs open", f"{median(found):,.0f} a second", f"{min(found):,.0f} a second"


def grid(*, tasks: int = 1_000_000, events: int = 10_000):
    """Time `agent/grid` and the home page, and then run the race with and without open tabs."""
    with default_server() as server, chromium() as browser:
        fill(server, tasks)
        rows = list(of_the_op(server))
        window = browser.new_context(viewport={"width": 1280, "height": 1000})
        window.request.get(server.op("login/create")["url"])
        with window.new_page() as page:
            rows += of_the_page(server, page)
        rows += of_the_race(server, window, events)
    print_table(f"{AGENTS:,} agents, {QUERIES} queries and {tasks:,} tasks.", ["what", "median", "worst"], rows)


if __name__ == "__main__":
    cyclopts.run(grid)
