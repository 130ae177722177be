import signal
import socket
import sys
import threading

import pytest

from support.agents import agent, publish, sender
from support.outside import Answer, Turnstile
from support.ports import listens
from support.servers import InProcess
from support.waiting import eventually, tasks_become
from wakeful.engine import faults, runtime
from wakeful.engine.work import endings


@pytest.mark.one_database
def test_sigterm_lets_running_work_finish(process, outside):
    outside.default = turnstile = Turnstile()
    process.start().op("agent/put", **sender(outside))
    process.publish()
    eventually(lambda: outside.received)

    process.process.terminate()
    eventually(lambda: not listens(process.port), "the server to stop listening")
    turnstile.let_through()

    # Service managers take an end by the very signal that they sent for a clean one.
    assert process.process.wait(30) in (0, -signal.SIGTERM)
    assert "Traceback" not in process.output
    after = InProcess(process.home).start()
    (task,) = after.all("task")
    after.stop()
    assert (task["status"], task["run"], len(outside.received)) == ("done", 1, 1)


def test_run_cut_short_by_a_stop_goes_on_at_the_next_start_if_that_is_safe(wakeful, outside, monkeypatch):
    monkeypatch.setattr(runtime, "STOP_GRACE_SECONDS", 0)
    outside.answers.extend([Answer(after=(answer := threading.Event()))] * 2)
    one_try = {"retry": {"attempts": 1}}
    for method in ("GET", "POST"):
        wakeful.op("agent/put", **sender(outside, method=method, name=method.lower(), subscriber=one_try))
    wakeful.publish()
    eventually(lambda: len(outside.received) == 2)

    wakeful.restart()
    answer.set()

    assert {task["agent"]: task["status"] for task in wakeful.settled_tasks()} == {"get": "done", "post": "blocked"}
    assert wakeful.open_card()["kind"] == "unknown"
    assert sorted(request.method for request in outside.received) == ["GET", "GET", "POST"]


def test_saved_step_is_not_repeated_by_a_later_run(wakeful, monkeypatch):
    wakeful.op("agent/put", **agent(publish()))
    with monkeypatch.context() as patch:
        patch.setattr(endings, "end", lambda *_: None)
        wakeful.publish()
        eventually(lambda: wakeful.all("event", "topic = 'app.done'"))
        wakeful.stop()
    wakeful.start()

    (task,) = tasks_become(wakeful, "done")
    (published,) = wakeful.all("event", "topic = 'app.done'")
    assert (task["run"], task["result"]) == (2, {"id": published["id"]})


def test_dead_engine_says_so_and_loses_no_delivery(wakeful, outside):
    wakeful.op("ingress/create", name="github", scheme="github", secret="hush")
    wakeful.op("agent/put", **sender(outside, trigger={"topic": "hook.github.>"}))
    faults.arm("run.started", sys.exit)
    assert wakeful.deliver_from_github(b'{"number": 1}', "hush").status_code == 202

    eventually(lambda: wakeful.http.get("/healthz").status_code == 503)
    assert "Restart the server" in wakeful.http.get("/healthz").text
    assert wakeful.op("agent/grid")["items"][0]["health"] == "failing"
    assert wakeful.deliver_from_github(b'{"number": 2}', "hush").status_code == 202
    wakeful.restart()

    tasks_become(wakeful, "done", "done")
    assert [request.json["number"] for request in outside.received] == [1, 2]


@pytest.mark.one_database
def test_sender_that_is_still_sending_at_a_stop_is_told_to_come_back(process):
    path = process.start().op("ingress/create", name="plain", scheme="token")["url"].removeprefix(process.url)
    with socket.create_connection(("127.0.0.1", process.port)) as slow:
        slow.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n{{}}".encode())
        process.op("ingress/list")
        process.stop()

        assert slow.recv(100).startswith(b"HTTP/1.1 503")
    assert "Traceback" not in process.output
