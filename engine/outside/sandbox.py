"""Running a program under bubblewrap, where it sees the system's programs, its agent's folder and `files`."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, NamedTuple

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.outside.captures import Capture
from wakeful.engine.refusals import Forbidden, Invalid

OWN_FOLDER = "/agent"
LARGEST_FILE = 256_000_000
MOST_PROCESSES = 128

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
_NEVER_SHOWN = ("/proc", "/sys", "/dev", OWN_FOLDER)
_PATH = "/usr/local/bin:/usr/bin:/bin"
_ENVIRONMENT = {"PATH": _PATH, "HOME": OWN_FOLDER, "LANG": "C.UTF-8"}
_APART = ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
_UNPRIVILEGED = ("--unshare-user", "--disable-userns")
# Linux distributions give out no id in this range.
_FIRST_USER = 0x7000_0000
_HOW_TO_GET_ONE = (
    "Install bubblewrap 0.10 or later on the server's Linux machine (`apt install bubblewrap`), and let it make"
    " user namespaces."
)

_giving_out_a_user = Lock()


class Ran(NamedTuple):
    exit_code: int | None
    """None if it was killed at its time limit."""
    stdout: Capture
    stderr: Capture

    @property
    def overflowed(self) -> bool:
        return self.stdout.overflowed or self.stderr.overflowed


def require_installed() -> str:
    """Where bubblewrap is."""
    if found := shutil.which("bwrap", path=_PATH):
        return found
    raise Forbidden(f"There is no sandbox, so no command is run. {_HOW_TO_GET_ONE}")


def require_showable(path: str, home: Path) -> None:
    if Path(path).is_relative_to(home) or home.is_relative_to(path):
        raise Invalid(f"{path} would show a command the server's home, with its keys. Name a folder apart from it.")
    if any(Path(path).is_relative_to(each) for each in _NEVER_SHOWN):
        raise Invalid(f"{path} cannot be shown to a command, which has its own {', '.join(_NEVER_SHOWN)}.")
    if (real := os.path.realpath(path)) != path:
        raise Invalid(f"{path} leads through a link, to {real}. Name that instead.")


class Sandbox:
    def __init__(self, home: Path, agent: Agent) -> None:
        self._home, self._declared = home, agent.commands
        self._folder = home / "commands" / agent.name
        self._user: int | None = None
        """The agent's own OS user, if the server can switch to one."""

    async def prepare(self) -> None:
        """Refuse unless it can be set up. Later, bubblewrap's failure could not be told from the program's."""
        try:
            await asyncio.to_thread(self._make_folder)
            tried = await self.run(["true"], "", timedelta(seconds=30))
        except OSError as error:
            raise Forbidden(f"The sandbox cannot be set up, so no command is run: {error}.") from None
        if tried.exit_code != 0:
            said = tried.stderr.text.strip()[-300:].rstrip(".") or "it did not start"
            raise Forbidden(f"The sandbox does not work, so no command is run: {said}. {_HOW_TO_GET_ONE}")

    async def run(self, argv: Sequence[str], stdin: str, timeout: timedelta) -> Ran:  # noqa: ASYNC109
        """Raises only before the program has started."""
        with ExitStack() as stack:
            given = stack.enter_context(TemporaryFile(dir=self._folder.parent))
            given.write(stdin.encode())
            given.seek(0)
            out, err = (stack.enter_context(Capture(keeps_the_end=each)) for each in (False, True))
            streams: dict[str, Any] = {"stdin": given.fileno(), "stdout": out.inlet, "stderr": err.inlet}
            if self._user is not None:  # Or it could not open them by name.
                for each in streams.values():
                    os.fchown(each, self._user, self._user)
            shown = [stack.enter_context(self._opened(each.path)) for each in self._declared.files]
            # Not the loop's own subprocess, which would hand on the server's open files. And not from a pool's
            # thread, since it dies with the thread that started it.
            process = Popen([*self._wrapping(shown), *argv], env=_ENVIRONMENT, pass_fds=shown, **streams)  # noqa: ASYNC220
            return Ran(await _wait(process, timeout), out, err)

    def _wrapping(self, shown: Sequence[int]) -> list[str]:
        bwrap = require_installed()
        walls = [bwrap, *_APART, "--die-with-parent", "--new-session", "--hostname", "sandbox", *self._mounts(shown)]
        limits = [f"--as={self._declared.memory_mb * 2**20}", f"--nproc={MOST_PROCESSES}", f"--fsize={LARGEST_FILE}"]
        limited = ["prlimit", *limits, "--core=0", "--"]
        if self._user is None:
            return [*walls, *_UNPRIVILEGED, "--", *limited]
        # Only root can reach into the home. So root builds the walls, and the agent's user is shut in within them.
        become = ["setpriv", f"--reuid={self._user}", f"--regid={self._user}", "--clear-groups", "--inh-caps=-all"]
        return [*walls, "--", *become, "--", bwrap, *_UNPRIVILEGED, "--dev-bind", "/", "/", "--", *limited]

    def _mounts(self, shown: Sequence[int]) -> Iterator[str]:
        yield from ("--dir", "/etc")
        for path in _SYSTEM:
            yield from ("--ro-bind-try", path, path)
        if any(self._home.is_relative_to(path) for path in _SYSTEM):
            yield from ("--tmpfs", str(self._home), "--remount-ro", str(self._home))
        yield from ("--proc", "/proc", "--dev", "/dev")
        for path in ("/tmp", "/dev/shm"):
            yield from ("--perms", "1777", "--size", str(LARGEST_FILE), "--tmpfs", path)
        # A folder first, or it would cover what is named inside it.
        for file, descriptor in sorted(zip(self._declared.files, shown, strict=True), key=lambda each: each[0].path):
            yield from ("--dir", str(Path(file.path).parent))
            yield from ("--bind-fd" if file.writable else "--ro-bind-fd", str(descriptor), file.path)
        yield from ("--bind", str(self._folder), OWN_FOLDER, "--chdir", OWN_FOLDER)
        yield from ("--remount-ro", "/dev", "--remount-ro", "/")

    @contextmanager
    def _opened(self, path: str) -> Iterator[int]:
        """What is shown is what was checked, even if another command puts a link in its place meanwhile."""
        require_showable(path, self._home)
        descriptor = os.open(path, os.O_PATH)
        try:
            if Path(f"/proc/self/fd/{descriptor}").readlink() != Path(path):
                raise Invalid(f"{path} was replaced as the command was starting.")
            yield descriptor
        finally:
            os.close(descriptor)

    def _make_folder(self) -> None:
        self._folder.parent.mkdir(mode=0o700, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        if os.geteuid() == 0:
            with _giving_out_a_user:
                self._user = _user_of(self._folder)


def _user_of(folder: Path) -> int:
    """Whoever owns an agent's folder is its user. A folder that is new, or copied from elsewhere, gets the next."""
    if (user := folder.stat().st_uid) < _FIRST_USER:
        user = max(_FIRST_USER - 1, *(each.stat().st_uid for each in folder.parent.iterdir() if each.is_dir())) + 1
        for _, folders, files, inside in os.fwalk(folder):
            for name in (*folders, *files):
                os.chown(name, user, user, dir_fd=inside, follow_symlinks=False)
        os.chown(folder, user, user)
    return user


async def _wait(process: Popen[bytes], limit: timedelta) -> int | None:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    with ExitStack() as stack:
        stack.callback(process.wait)
        stack.callback(process.kill)  # All that it started goes with it.
        stack.callback(os.close, watched := os.pidfd_open(process.pid))
        loop.add_reader(watched, ended.set)
        stack.callback(loop.remove_reader, watched)
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), limit.total_seconds())
        return process.poll()
