"""Fetching a repository's files with git: no shell, no prompt, and no password in sight."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

LONGEST_SECONDS = 60

_HOST = r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_URL = re.compile(
    rf"https://([^/\s?#]+@)?{_HOST}(:\d+)?/[^\s?#]+|ssh://(\w[\w.-]*@)?{_HOST}(:\d+)?/\S+"
    rf"|\w[\w.-]*@{_HOST}:[\w/~][^\s:]*|(file://)?/.+"
)
_CREDENTIALS = re.compile(r"(?<=https://)[^/\s]+@")
_PASSED_ON = re.compile(r"(?!WAKEFUL_|GIT_).*|GIT_(SSH|SSL|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)).*")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:ssh:file",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


class GitFailed(Exception):
    pass


def check_url(url: str) -> None:
    if not _URL.fullmatch(url):
        raise ValueError(
            "This is not a repository's address. Use https://host/path, ssh://host/path, git@host:path,"
            " or a full path on the server's machine."
        )


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def download(url: str, ref: str | None, into: Path, stopping: threading.Event) -> str:
    """Put the files of a branch or tag in an empty directory, and give their commit."""
    shown = without_credentials(url)
    # Anyone on the machine can read a command line, so the whole URL goes by the environment.
    rewrite = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{url}.insteadOf", "GIT_CONFIG_VALUE_0": shown}
    # A link in a repository could point at the server's keys, so each becomes a plain file.
    options = [
        "--quiet",
        "--depth=1",
        "--template=",
        "--config=core.symlinks=false",
        *([f"--branch={ref}"] if ref else []),
    ]
    _git(["clone", *options, "--", shown, "."], into, rewrite if url != shown else {}, stopping)
    if not (revision := _git(["rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"], into, {}, stopping)):
        raise GitFailed("Its default branch has no commits. Name a branch or tag with `ref`.")
    shutil.rmtree(into / ".git")
    return revision


def _git(arguments: list[str], directory: Path, more: dict[str, str], stopping: threading.Event) -> str:
    inherited = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    try:
        process = subprocess.Popen(
            ["git", *arguments],
            cwd=directory,
            env=inherited | _ENVIRONMENT | more,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,  # With no terminal, ssh cannot ask either.
        )
    except FileNotFoundError:
        raise GitFailed("git is not installed on the server's machine.") from None
    deadline = time.monotonic() + LONGEST_SECONDS
    with process:
        while time.monotonic() < deadline and not stopping.is_set():
            with suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=0.2)
                if process.returncode:
                    said = [line for line in errors.splitlines() if not line.startswith("warning:")]
                    raise GitFailed(f"git says: {without_credentials(' '.join(filter(None, said)))[:1000]}")
                return output.strip()
        os.killpg(process.pid, signal.SIGKILL)
    raise GitFailed("The server is stopping." if stopping.is_set() else f"git took over {LONGEST_SECONDS} seconds.")
