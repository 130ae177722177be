"""A replay goes as the first run did, or the task fails and says why."""

import pytest

from support.agents import rule
from support.outside import Answer
from support.workflows import install, last_task, start, traced

pytestmark = pytest.mark.one_database


def flow_of(*calls):
    return "async def flow(wf):\n" + "".join(f"    await wf.{call}\n" for call in calls)


def test_changed_code_fails_before_any_new_step_and_goes_on_once_restored(wakeful):
    a, b, new, nap = 'step("a", trace, "a")', 'step("b", trace, "b")', 'step("new", trace, "new")', 'sleep("1h")'
    changes = {
        (a, 'step("c", trace, "b")', nap): '"b" is not reached: the code calls "c" in its place',
        (a, new, b, nap): '"b" is not reached: the code calls "new" in its place',
        (b, nap): '"a" is not reached: the code calls "b" in its place',
        (b, a, nap): '"a" is not reached: the code calls "b" in its place',
        (a, 'step("b", trace, "other")', nap): '"b" is now called with other arguments',
        (a, b, 'sleep("2h")'): '"sleep" is now called with other arguments',
        (a, b, new, nap): '"sleep" is not reached',
        (a, b): '"sleep" is no longer reached',
    }
    task = start(wakeful, flow_of(a, b, nap))
    wakeful.op("task/cancel", id=task["id"])
    for calls, said in changes.items():
        install(wakeful, flow_of(*calls))
        wakeful.op("task/retry", id=task["id"])
        assert said in last_task(wakeful)["error"]
    assert traced(wakeful) == ["a", "b"]

    install(wakeful, flow_of(a, b, nap, new))
    wakeful.op("task/retry", id=task["id"])
    wakeful.advance(hours=1)
    assert (last_task(wakeful)["status"], traced(wakeful)) == ("done", ["a", "b", "new"])


def test_step_that_failed_the_task_may_be_mended(wakeful):
    task = start(wakeful, flow_of('step("a", trace, "a")', 'op("event/publish", topic="done")'))
    install(wakeful, flow_of('step("a", trace, "a")', 'op("event/publish", topic="app.done")'))
    wakeful.op("task/retry", id=task["id"])

    assert (task["status"], last_task(wakeful)["status"], traced(wakeful)) == ("failed", "done", ["a"])


def test_branches_that_share_names_get_their_own_results_in_the_order_that_they_first_did(wakeful):
    code = """
    async def flow(wf):
        order, queue = [], list(range(6))
        async def slowly(n):
            await asyncio.sleep((5 - n) / 100)
            return trace(n)
        async def branch(n):
            first = await wf.step("fetch", lambda: slowly(n))
            order.append(first)
            await asyncio.sleep(n / 200)
            return await wf.step("fetch", abs, -first)
        async def worker(name):
            return [[name, await wf.step("item", slowly, queue.pop())] for _ in iter(lambda: bool(queue), False)]
        seen = [
            await asyncio.gather(*map(branch, range(5))),
            sorted([await each for each in asyncio.as_completed([branch(n) for n in range(5)])]),
            await asyncio.gather(worker("x"), worker("y")),
            order,
        ]
        first = await wf.step("remember", lambda: seen)
        await wf.sleep("1h")
        return [first == seen, seen[:2]]
    """
    assert start(wakeful, code)["waiting_for"] == "time"
    wakeful.advance(hours=1)

    task = last_task(wakeful)
    assert (task["error"], task["result"]) == (None, [True, [[0, 1, 2, 3, 4]] * 2])
    assert len(traced(wakeful)) == 16


def test_wait_cannot_be_caught_and_lets_other_branches_and_cancelled_steps_finish(wakeful):
    code = """
    async def slowly(word):
        await asyncio.sleep(0.05)
        return trace(word)
    async def guarded(wf):
        try:
            await wf.sleep("1h")
        except BaseException:
            await wf.step("caught", trace, "caught")
        finally:
            await wf.step("finally", trace, "finally")
    async def busy(wf):
        dropped = asyncio.create_task(wf.step("dropped", slowly, "dropped"))
        await wf.step("one", trace, "one")
        dropped.cancel()
        await wf.step("two", trace, "two")
    async def flow(wf):
        await asyncio.gather(guarded(wf), busy(wf))
    """
    task = start(wakeful, code)
    assert {step["name"]: step["status"] for step in task["steps"]} == {
        **dict.fromkeys(["one", "two", "dropped"], "done"),
        "sleep": "waiting",
    }
    wakeful.advance(hours=1)
    assert (last_task(wakeful)["status"], sorted(traced(wakeful))) == ("done", ["dropped", "finally", "one", "two"])


def test_race_between_a_person_and_the_clock_keeps_its_winner(wakeful):
    code = """
    async def flow(wf):
        asking, sleeping = asyncio.create_task(wf.ask("Go on?")), asyncio.create_task(wf.sleep("1d"))
        await asyncio.wait([asking, sleeping], return_when=asyncio.FIRST_COMPLETED)
        answered = asking.done()
        asking.cancel(), sleeping.cancel()
        await wf.sleep("2d")
        return answered
    """
    start(wakeful, code)
    wakeful.advance(days=1)
    assert last_task(wakeful)["waiting_for"] == "time"
    wakeful.op("signoff/answer", id=wakeful.open_card()["id"], value="too late")
    wakeful.advance(days=2)
    assert (last_task(wakeful)["status"], last_task(wakeful)["result"]) == ("done", False)


def test_send_in_doubt_goes_to_a_person_even_if_the_code_would_catch_its_failure(wakeful, outside):
    code = """
    async def flow(wf, url):
        try:
            return (await wf.op("http/send", method="POST", url=url))["status"]
        except StepFailed:
            return "caught"
    """
    outside.answers.append(Answer(hang_up=True))
    start(wakeful, code, given={"url": outside.url}, outside=[rule(outside)], subscriber={"retry": {"attempts": 1}})

    wakeful.op("signoff/settle", id=wakeful.open_card()["id"], outcome="resend")
    assert (last_task(wakeful)["result"], len(outside.received)) == (200, 2)


def test_awkward_asyncio_neither_hangs_a_run_nor_upsets_its_replay(wakeful, outside):
    code = """
    async def over_a_socket(port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.to_thread(time.sleep, 0.01)
        writer.write(b"GET / HTTP/1.0\\r\\n\\r\\n")
        return (await reader.read()).split()[1].decode()
    async def stubborn(wf):
        while True:
            try: await wf.sleep("1h"); return
            except BaseException: pass
    async def flow(wf, port):
        polled = asyncio.create_task(wf.step("socket", over_a_socket, port))
        while not polled.done():
            await asyncio.sleep(0)
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(wf.step("fails", int, "x"))
                group.create_task(wf.sleep("9d"))
        except* StepFailed:
            await stubborn(wf)
        return polled.result()
    """
    assert start(wakeful, code, given={"port": outside.server_port})["wake_at"] == "2027-01-04T09:00:00Z"
    wakeful.advance(hours=1)
    assert (last_task(wakeful)["result"], len(outside.received)) == ("200", 1)
