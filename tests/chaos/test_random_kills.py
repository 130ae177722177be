import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx

from support.agents import sender
from support.waiting import eventually

KILLS = 2
SENDERS = 4


def test_kills_under_a_flow_of_deliveries_lose_none_and_repeat_none(process, outside):
    process.start().op("ingress/create", name="github", scheme="github", secret="hush")
    process.op("agent/put", **sender(outside, trigger={"topic": "hook.github.>"}, concurrency=8))
    numbers, accepted, enough = count(), [], threading.Event()

    def deliver(number):
        with suppress(httpx.TransportError):
            body = json.dumps({"number": number}).encode()
            return process.deliver_from_github(body, "hush", delivery=f"d-{number}").status_code == 202

    def flow():
        while not enough.is_set():
            number = next(numbers)
            eventually(lambda number=number: deliver(number), "a delivery to be accepted", 90)
            accepted.append(number)

    chance = random.Random(7)
    with ThreadPoolExecutor(SENDERS) as pool:
        flows = [pool.submit(flow) for _ in range(SENDERS)]
        try:
            for _ in range(KILLS):
                goal = len(outside.received) + chance.randint(20, 80)
                eventually(lambda goal=goal: len(outside.received) >= goal)
                process.kill()
                process.start()
        finally:
            enough.set()
        for each in flows:
            each.result()

    process.settled_tasks()
    arrived = {request.json["number"] for request in outside.received}
    for card in process.all("signoff", "status = 'open'"):
        outcome = "arrived" if card["request"]["json"]["number"] in arrived else "resend"
        process.op("signoff/settle", id=card["id"], outcome=outcome)

    assert [task["status"] for task in process.settled_tasks()] == ["done"] * len(accepted)
    assert Counter(request.json["number"] for request in outside.received) == Counter(accepted)
