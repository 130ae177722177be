import json
import os
import subprocess
import sys

import pytest

from support.outside import Answer
from support.waiting import free_port
from wakeful.engine.ops.registry import ops

pytestmark = pytest.mark.one_database


@pytest.fixture
def run(tmp_path):
    def run(*arguments, stdin=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("WAKEFUL_")}
        command = [sys.executable, "-m", "wakeful", *map(str, arguments)]
        environment = inherited | {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=60, cwd=tmp_path, env=environment
        )

    return run


def test_op_takes_json_a_file_or_standard_input_and_login_prints_a_link(wakeful, run, tmp_path):
    (wakeful.home / "server.url").write_text(wakeful.url)
    home, event = ("--home", wakeful.home), {"topic": "app.ping", "data": {"id": 2**53 + 1, "text": "Größe"}}
    (tmp_path / "event.json").write_text(json.dumps(event), "utf-8-sig")
    for given in (json.dumps(event), "@event.json", "@-"):
        assert run("op", "event/publish", given, *home, stdin=json.dumps(event)).returncode == 0
    assert [each["data"] for each in json.loads(run("op", "event/list", *home).stdout)["items"]] == [event["data"]] * 3
    assert [line.split()[0] for line in run("op", *home).stdout.splitlines()] == list(ops())
    assert wakeful.http.get(run("login", *home).stdout.strip()).status_code == 303


def test_a_failed_command_says_why_with_no_traceback(wakeful, run, outside):
    outside.default = Answer(404, {"detail": "Some other server"})
    server = ("--url", wakeful.url, "--token", wakeful.token)
    for arguments, why in [
        (("op", "task/lst", *server), 'Did you mean "task/list"?'),
        (("op", "task/list", "{", *server), "not valid JSON"),
        (("op", "task/list", "@absent.json", *server), "absent.json cannot be read"),
        (("login", "--url", wakeful.url, "--token", "wrong"), "401"),
        (("login",), "No server has used the home"),
        (("login", "--url", f"http://127.0.0.1:{free_port()}", "--token", "t"), "No Wakeful server answers"),
        (("login", "--url", outside.url, "--token", "t"), "No Wakeful server answers"),
        (("login", "--url", outside.url), "needs that server's --token"),
        (("serve", "--max-body", "lots"), "max-body"),
    ]:
        failed = run(*arguments)
        assert (failed.returncode, why in failed.stderr, "Traceback" in failed.stderr) == (1, True, False), failed
