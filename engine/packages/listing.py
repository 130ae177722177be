"""Which files of a folder make up a package."""

import os
from collections.abc import Iterator
from errno import EFBIG
from pathlib import Path

from wakeful.engine.packages.faults import Fault, printable, unreadable
from wakeful.engine.packages.kinds import noun_of

MOST_FILES = 2000
LARGEST = 20_000_000

_LEFT_OUT = ("__pycache__", "node_modules")
# Links can lead to more directories than could ever be walked.
_MOST_ENTRIES = 10 * MOST_FILES


class Listing:
    def __init__(self, folder: Path) -> None:
        # Resolved once, so that every file comes from one place though the link is replaced meanwhile.
        self.root = Path(os.path.realpath(folder))
        self.files: dict[str, os.stat_result] = {}
        """By path from the root."""
        self.directories: set[str] = set()
        self.fault: Fault | None = None
        """Why it cannot be taken as a whole."""
        self._entries = self._size = 0
        self._at = "."
        try:
            self._walk(str(self.root), "")
        except OSError as error:
            self.files = {}
            self.fault = (
                Fault(".", None, error.args[1]) if error.errno == EFBIG else unreadable(printable(self._at), error)
            )
        if folder.is_symlink() and not self.root.exists():
            self.fault = Fault(".", None, "It is a link to a folder that is not there. To remove it, delete the link.")

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """Differs whenever its files do."""
        stamps = ((path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in self.files.items())
        return self.fault, *stamps

    def _walk(self, directory: str, prefix: str) -> None:
        self.directories.add(directory)
        for entry in self._entries_of(directory):
            self._at = path = prefix + entry.name
            real = os.path.realpath(entry) if entry.is_symlink() else entry.path
            if entry.is_dir():
                is_a_loop = entry.is_symlink() and Path(directory).is_relative_to(real)
                if not is_a_loop and not Path(real, "pyvenv.cfg").exists():
                    self._walk(real, f"{path}/")
            elif not entry.is_file():
                if noun_of(path):
                    raise OSError(0, "It is not a file")
            # Any other file may become a doc, and a link that leads out may lead to a key.
            elif real.startswith(f"{self.root}/") or noun_of(path) or path.endswith(".py"):
                self._add(path, entry.stat())

    def _entries_of(self, directory: str) -> Iterator[os.DirEntry[str]]:
        for entry in sorted(os.scandir(directory), key=lambda each: each.name):
            self._entries += 1
            if self._entries > _MOST_ENTRIES:
                raise _too_many()
            if not entry.name.startswith(".") and entry.name not in _LEFT_OUT:
                yield entry

    def _add(self, path: str, status: os.stat_result) -> None:
        self.files[path] = status
        self._size += status.st_size
        if len(self.files) > MOST_FILES:
            raise _too_many()
        if self._size > LARGEST:
            raise OSError(EFBIG, f"A package has at most {LARGEST // 10**6} MB of files. Keep large data elsewhere.")


def _too_many() -> OSError:
    return OSError(EFBIG, f"A package has at most {MOST_FILES:,} files. Split it.")
