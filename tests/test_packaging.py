"""Wakeful as a user gets it: built, installed outside the checkout, and run on the newer Pythons."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from support.agents import agent, rule, send
from support.ports import listens
from support.waiting import PATIENCE_SECONDS, eventually

pytestmark = pytest.mark.one_database

ROOT = Path(__file__).parents[1]


def run(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def uv():
    return os.environ.get("UV") or shutil.which("uv") or pytest.skip("needs uv")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as it stands, committed to a new repository: no earlier build can leak into it."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], ["commit", "--message=Copy"]):
        run(*git, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(uv, repository):
    run(uv, "build", cwd=repository)
    (built,) = repository.glob("dist/*.whl")
    return built


@pytest.fixture
def install(uv, tmp_path, process):
    """Installs Wakeful in a new environment, with the locked dependencies, and starts it."""

    def serve(requirement, python):
        environment, locked = tmp_path / "environment", tmp_path / "locked.txt"
        made = subprocess.run([uv, "venv", "--python", python, environment], capture_output=True, text=True)
        if made.returncode:
            pytest.skip(f"needs Python {python}, which uv could not find or fetch: {made.stderr}")
        locked.write_text(run(uv, "export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes"))
        run(uv, "pip", "install", "--python", environment, "--constraints", locked, requirement, cwd=tmp_path)
        flags = ["--home", process.home, "--port", str(process.port)]
        return launch(process, [environment / "bin" / "wakeful", "serve", *flags], PYTHONPATH="")

    return serve


def launch(process, command, **options):
    process.launch(command, **options)
    # The link is printed just before the port opens.
    eventually(lambda: listens(process.port), "the port to open")
    return process


def assert_does_the_main_job(server, outside):
    server.op("ingress/create", name="github", scheme="github", secret="hook-secret")
    server.op("secret/put", name="key", value="api-key", hosts=[outside.host])
    reply = send(outside.url, secret="key", json={"issue": "{{ event.data.issue.number }}"})
    server.op(
        "agent/put", **agent(reply, {"topic": "hook.github.>"}, secrets=["key"], outside=[rule(outside, "always")])
    )
    delivery = json.dumps({"action": "opened", "issue": {"number": 7}}).encode()

    assert server.deliver_from_github(delivery, "hook-secret").status_code == 202
    card = server.open_card()
    assert outside.received == []
    server.op("signoff/approve", id=card["id"])

    eventually(lambda: server.all("task", "status = 'done'"), "the task to finish")
    assert [(each.json, each.headers["Authorization"]) for each in outside.received] == [
        ({"issue": 7}, "Bearer api-key")
    ]


def assert_draws_the_themed_console(server):
    messages = first_page(server)
    session = next(each.new_session for each in messages if each.HasField("new_session"))
    theme = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())["theme"]
    drawn = {each.delta.new_element.WhichOneof("type") for each in messages} - {None}

    assert session.custom_theme.light.primary_color == theme["light"]["primaryColor"]
    assert not session.config.gather_usage_stats
    assert drawn
    assert "exception" not in drawn


def first_page(server):
    """What Streamlit sends to a browser that has just signed in."""
    cookie = server.http.get(server.sign_in_link).headers["set-cookie"].partition(";")[0]
    address, messages = f"ws://127.0.0.1:{server.port}/_stcore/stream", []
    with connect(address, subprotocols=["streamlit"], additional_headers={"Cookie": cookie}, proxy=None) as stream:
        stream.send(BackMsg(rerun_script={}).SerializeToString())
        while not (messages and messages[-1].HasField("script_finished")):
            messages.append(ForwardMsg.FromString(stream.recv(PATIENCE_SECONDS)))
    return messages


def test_wheel_holds_every_source_and_data_file_and_nothing_else(repository, wheel):
    source = run("git", "ls-files", ":(glob)*.py", "engine", "examples", "pages", "store", ".streamlit", cwd=repository)
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert held == {f"wakeful/{name}" for name in source.splitlines()}


def test_installed_from_the_wheel_it_does_the_main_job(install, wheel, outside):
    server = install(wheel, python="3.12")

    assert_does_the_main_job(server, outside)
    assert_draws_the_themed_console(server)


def test_installed_from_a_git_url_it_does_the_main_job(install, repository, outside):
    server = install(f"git+{repository.as_uri()}", python="3.13")

    assert_does_the_main_job(server, outside)
    assert_draws_the_themed_console(server)


def test_streamlit_run_serves_the_same_app_on_loopback(process, outside):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.port", str(process.port)]
    launch(process, command, cwd=ROOT, WAKEFUL_HOME=str(process.home))

    assert (process.home / "server.url").read_text() == process.url
    assert not listens(process.port, "127.0.0.2"), "It listens on every address."
    assert process.http.get("/").status_code == 401
    assert_does_the_main_job(process, outside)
    assert_draws_the_themed_console(process)


def test_lock_file_names_only_the_public_index():
    hosts = set(re.findall(r"\w+://([^/\"]*)", (ROOT / "uv.lock").read_text()))

    assert hosts == {"pypi.org", "files.pythonhosted.org"}
