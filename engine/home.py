"""The folder that holds one server's files."""

import fcntl
import os
from contextlib import ExitStack
from pathlib import Path

from platformdirs import user_data_path

from wakeful.engine.refusals import CannotStart
from wakeful.store.disk import sync

DEFAULT_HOME = user_data_path("wakeful")


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.store = self.path / "wakeful.duckdb"
        self.owner_token = self.path / "owner.token"
        self.secret_key = self.path / "secret.key"
        self.server_url = self.path / "server.url"
        self.lock = self.path / "server.lock"
        self.demo = self.path / "demo.json"

    def claim(self) -> ExitStack:
        """Make the folder, and keep every other server out of it until the result is closed."""
        try:
            with ExitStack() as held:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = held.enter_context(self.lock.open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return held.pop_all()
        except BlockingIOError:
            raise CannotStart(
                f"Another Wakeful server is already using {self.path}. Stop it, or give this one its own --home."
            ) from None
        except OSError as error:
            raise CannotStart(f"The home {self.path} cannot be used: {error.strerror}.") from None


def write_private(path: Path, text: str) -> None:
    """Write a file that only this user can read: whole and on disk, or not at all."""
    draft = path.with_suffix(".new")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    sync(path.parent)
