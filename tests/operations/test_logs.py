import json
import socket
import subprocess
import sys

import pytest

from support.agents import agent, publish
from support.waiting import eventually

SECRET = "canary-7f3a9c1e5b"

_LINES = """
import logging, streamlit.logger
from wakeful.engine import logs
from wakeful.engine.settings import Settings
logs.configure(Settings(log_level="debug"))
logging.getLogger("wakeful.test").debug("one\\nERROR forged \\x1b[2J", extra={"agent": "scout", "url": "unmasked"})
late = streamlit.logger.get_logger("streamlit.imported_later")
late.setLevel("DEBUG")
late.info("a cookie")
late.warning("two")
"""


@pytest.mark.one_database
def test_json_log_tells_of_start_failure_and_stop_and_holds_no_secret_or_line_for_each_task(process):
    process.flags += ["--log-format", "json"]
    process.start().op("secret/put", name="shop", value=SECRET, hosts=["example.com"])
    hook = process.op("ingress/create", name="plain", scheme="token")["url"]
    lookup = {"op": "task/get", "args": {"id": "{{ event.data.id }}"}}
    process.op("agent/put", **agent(publish(), {"topic": "hook.>"}, name="fine"))
    process.op("agent/put", **agent(lookup, {"topic": "hook.>"}, name="broken"))
    with socket.create_connection(("127.0.0.1", process.port)) as stranger:
        stranger.sendall(b"not HTTP\r\n\r\n")
        stranger.recv(100)
    process.http.post(hook, json={"id": SECRET})
    (failed,) = process.settled_tasks("status = 'failed'")
    process.stop()

    lines = [json.loads(each) for each in process.output.splitlines() if not each.startswith(("Wakeful is", "Sign in"))]
    messages = [each["message"] for each in lines if each["level"] == "info"]
    assert "has started" in messages[0]
    assert messages[-1] == "Wakeful has stopped."
    assert any(each["logger"] == "uvicorn.error" for each in lines)
    (told,) = [each for each in lines if "task" in each]
    assert [told[each] for each in ("topic", "agent", "task", "run")] == ["task.failed", "broken", failed["id"], 1]
    assert told["node"].endswith(str(process.home))
    assert "[secret shop]" in told["message"]
    assert SECRET not in process.output
    assert hook.rpartition("/")[2] not in process.output


@pytest.mark.one_database
def test_a_flood_of_failures_is_counted_in_the_log_and_hides_no_other_agents(wakeful, caplog, monkeypatch):
    def told():
        return [
            (each.agent, each.getMessage()) for each in caplog.records if getattr(each, "topic", "") == "task.failed"
        ]

    monkeypatch.setattr("wakeful.engine.insight.tally._WARNINGS_A_MINUTE", 2)
    for name, count in (("flood", 5), ("other", 1)):
        wakeful.op("agent/put", **agent(publish(data="{{ event.data.absent }}"), {"topic": f"app.{name}"}, name=name))
        for _ in range(count):
            wakeful.publish(f"app.{name}")
    wakeful.settled_tasks()
    wakeful.advance(minutes=1)
    eventually(lambda: ("flood", "3 more in the last minute. Activity has each.") in told())
    wakeful.publish("app.flood")
    eventually(lambda: sorted(name for name, _ in told()) == ["flood"] * 4 + ["other"])


def test_text_log_cannot_be_forged_and_takes_only_warnings_from_libraries():
    said = subprocess.run([sys.executable, "-c", _LINES], capture_output=True, text=True, check=True).stderr

    assert [line.partition(" ")[2] for line in said.splitlines()] == [
        "DEBUG wakeful.test agent=scout: one",
        r"   ERROR forged \x1b[2J",
        "WARNING streamlit.imported_later: two",
    ]
