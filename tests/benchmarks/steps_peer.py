"""The same workflows on DBOS: `DATABASE COUNT STEPS`. Prints its best rate of several numbers of threads."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

DATABASE, COUNT, STEPS = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])

DBOS(config={"name": "steps", "system_database_url": DATABASE, "log_level": "ERROR"})


@DBOS.step()
def add_one(n):
    return n + 1


@DBOS.workflow()
def flow():
    n = 0
    for _ in range(STEPS):
        n = add_one(n)
    return n


def rate(threads):
    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        results = list(pool.map(lambda _: flow(), range(COUNT)))
    assert results == [STEPS] * COUNT
    return COUNT / (time.perf_counter() - began)


if __name__ == "__main__":
    DBOS.launch()
    print(max(map(rate, (1, 4, 16))))
    DBOS.destroy()
