"""Commands: what they give, who is asked, and what is out of their reach."""

import os
import subprocess
from functools import cache

import pytest

from support.agents import agent
from support.team import key, said
from support.waiting import eventually, tasks_become
from wakeful.engine.outside import sandbox

pytestmark = pytest.mark.one_database

RUN = {"op": "command/run", "args": {"argv": "{{ event.data.argv }}"}}


@cache
def why_no_sandbox():
    try:
        trial = ["bwrap", "--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/", "/", "true"]
        return subprocess.run(trial, capture_output=True, text=True).stderr
    except FileNotFoundError:
        return "it is not installed"


@pytest.fixture
def sandboxed():
    if why := why_no_sandbox():
        pytest.skip(f"needs bubblewrap, which cannot run here: {why}")


def runner(server, name="scout", *, args=None, **commands):
    """An agent that runs any script unasked. Gives a function from a script to its task."""
    do = {"op": "command/run", "args": {"argv": ["sh", "-c", "{{ event.data.script }}"], **(args or {})}}
    declared = agent(do, {"topic": f"app.{name}"}, name=name, commands={"free": [["sh", "-c"]], **commands})
    server.op("agent/put", **declared)

    def run(script):
        server.publish(f"app.{name}", script=script)
        return server.settled_tasks()[-1]

    return run


def printed(task):
    assert task["status"] == "done", task["error"]
    return task["result"]["stdout"].strip()


def test_a_command_waits_for_a_sign_off_unless_its_start_is_freed_and_has_no_shell(sandboxed, wakeful):
    wakeful.op("agent/put", **agent(RUN, commands={"free": [["echo", "free"]]}))
    wakeful.publish(argv=["echo", "free", "$HOME; id", 7])
    assert printed(*tasks_become(wakeful, "done")) == "free $HOME; id 7"

    wakeful.publish(argv=["echo", "freely"])
    card = wakeful.open_card()
    assert card["request"] == {"argv": ["echo", "freely"]}
    wakeful.op("signoff/approve", id=card["id"], edit={"argv": ["echo", "edited"]})
    result = tasks_become(wakeful, "done", "done")[1]["result"]
    assert result == {"exit_code": 0, "stdout": "edited\n", "stderr": "", "cut": False}
    assert [each["approver"] for each in wakeful.all("effect")] == [None, "owner"]


def test_a_command_that_goes_wrong_fails_its_step_and_says_how(sandboxed, wakeful):
    run = runner(wakeful, args={"stdin": "näive", "exit_codes": [0, 1]}, memory_mb=64)
    assert printed(run("cat; exit 1")) == "näive"
    for script, words in {
        "echo first >&2; echo last >/dev/stderr; exit 3": "sh exited with 3. It said: first\nlast",
        "no-such-program": "not found",
        "dd if=/dev/zero of=/dev/null bs=100M count=1 || exit 2": "memory exhausted",
        "exec truncate -s 1G large": "over 256 MB",
        "yes; true": "cut off after 100 MB",
        "for each in $(seq 200); do sleep 60 & done": "fork",
    }.items():
        assert words in (run(script)["error"] or ""), script

    result = run("yes | head -c 300000; (yes | head -c 300000; echo end) >&2")["result"]
    assert result["cut"]
    assert result["stdout"].endswith("y\n\n[44,000 more bytes were cut]")
    assert result["stderr"].startswith("[44,004 more bytes were cut]")
    assert result["stderr"].endswith("end\n")

    late = runner(wakeful, "slow", args={"timeout": "200ms"})("sleep 60")
    assert (late["status"], late["error"]) == ("failed", "sh was killed at its time limit of 200ms.")
    assert not wakeful.all("signoff")


def test_a_command_reaches_only_its_own_folder_and_its_files(sandboxed, wakeful, outside, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVERS_OWN", "hidden")
    for name in ("reports", "drafts", "unlisted"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o777)
        (tmp_path / name / "note").write_text(name)
    run = runner(wakeful, files=[str(tmp_path / "reports"), {"path": str(tmp_path / "drafts"), "writable": True}])
    other = runner(wakeful, "other")

    assert printed(other("echo theirs > kept; pwd")) == "/agent"
    assert (
        printed(run(f"ls -A; echo mine > kept; cat {tmp_path}/reports/note; touch {tmp_path}/drafts/new")) == "reports"
    )
    assert printed(run("cat kept")) == "mine"
    assert (wakeful.home / "commands/other/kept").read_text() == "theirs\n"
    assert (tmp_path / "drafts/new").exists()
    assert printed(run(f"ls {tmp_path}")).split() == ["drafts", "reports"]
    assert printed(run("ls /proc/$$/fd")).split() == ["0", "1", "2"]
    assert {line.partition("=")[0] for line in printed(run("env")).split()} == {"PATH", "HOME", "LANG", "PWD"}
    for script, words in {
        f"cat {wakeful.home}/owner.token": "No such file",
        f"cat {wakeful.home}/commands/other/kept": "No such file",
        "cat ../other/kept": "No such file",
        f"touch {tmp_path}/reports/new": "Read-only",
        "touch /usr/new": "Read-only",
        f"bash -c 'echo > /dev/tcp/127.0.0.1/{outside.server_port}'": "refused",
        f"ls /proc/{os.getpid()}/fd": "No such file",
    }.items():
        assert words in (run(script)["error"] or ""), script

    users = {(wakeful.home / "commands" / name / "kept").stat().st_uid for name in ("scout", "other")}
    assert (len(users), 0 in users) == (2 if os.geteuid() == 0 else 1, False)

    (tmp_path / "reports").rename(tmp_path / "moved")
    (tmp_path / "reports").symlink_to(wakeful.home)
    assert "leads through a link" in run("true")["error"]


def test_only_an_owner_frees_a_program_or_shows_a_path_and_nobody_shows_the_home(wakeful, tmp_path):
    editor = key(wakeful, "agent/*", "command/*")
    assert said(wakeful, editor, "agent/put", **agent(RUN))[0] == 200
    for commands, lacking in (({"free": [["wc"]]}, "program/free:wc"), ({"files": ["/srv"]}, "path/allow:/srv")):
        status, text = said(wakeful, editor, "agent/put", **agent(RUN, commands=commands))
        assert (status, lacking in text) == (403, True)

    (tmp_path / "link").symlink_to(wakeful.home)
    for path, words in {
        wakeful.home: "the server's home",
        wakeful.home / "commands": "the server's home",
        f"{tmp_path}/elsewhere/..": "the server's home",
        "/": "the server's home",
        tmp_path / "link": "through a link",
        "/proc/1": "cannot be shown",
        "reports": "not a full path",
    }.items():
        assert words in wakeful.refused(422, "agent/put", **agent(RUN, commands={"files": [str(path)]}))


def test_with_no_sandbox_a_command_is_refused_before_anyone_is_asked(wakeful, monkeypatch, tmp_path):
    monkeypatch.setattr(sandbox, "_PATH", str(tmp_path))
    wakeful.op("agent/put", **agent(RUN))
    wakeful.publish(argv=["true"])
    assert "apt install bubblewrap" in tasks_become(wakeful, "failed")[0]["error"]
    assert not wakeful.all("signoff")

    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    error = runner(wakeful, "other", args={"exit_codes": [1]})("true")["error"]
    assert "The sandbox does not work, so no command is run: bwrap: No permissions" in error


def test_commands_die_with_the_server_and_only_those_that_ran_are_in_doubt(sandboxed, process):
    process.start()
    held = ["sh", "-c", "exec flock $0.lock sh -c 'touch $0.ran; test -e go || sleep 600' $0", "{{ event.data.n }}"]
    do = {"op": "command/run", "args": {"argv": held}}
    process.op("agent/put", **agent(do, concurrency=6, commands={"free": [["sh"]]}))
    for n in range(6):
        process.publish(n=n)
    folder = process.home / "commands/scout"
    eventually(lambda: len(list(folder.glob("*.ran"))) == 4, "four commands")
    process.kill()

    for lock in folder.glob("*.lock"):
        subprocess.run(["flock", "--wait", "20", lock, "true"], check=True)
    (folder / "go").touch()
    process.start()
    assert sorted(task["status"] for task in process.settled_tasks()) == ["blocked"] * 4 + ["done"] * 2
    assert [card["kind"] for card in process.all("signoff")] == ["unknown"] * 4
