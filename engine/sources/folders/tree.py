"""The files under one folder, reached so that nothing leads out of it.

Every directory is opened from its parent's descriptor and no link is followed, so there is no
moment between a check and an open at which a name could be swapped.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from errno import EACCES, EFBIG, ELOOP, ENOTDIR
from pathlib import Path

from wakeful.engine.refusals import Forbidden, Invalid, NotFound, TooLarge
from wakeful.engine.sources.folders.globs import Globs
from wakeful.store.folders import Stamp

MOST_FILES = 100_000
LARGEST_READ = 10_000_000

_DEEPEST = 100
_LAST_NANOSECOND = 2**63 - 1
_LIST = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Linux can pass through a directory that it may not list.
_PASS_THROUGH = _LIST | getattr(os, "O_PATH", 0)
# Opening a pipe would otherwise wait for its writer.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class _OutOfBounds(PermissionError):
    def __init__(self) -> None:
        super().__init__(EACCES, "It is the server's own, and holds its keys")


@dataclass
class Scan:
    device: str
    files: dict[str, Stamp] = field(default_factory=dict)
    directories: set[str] = field(default_factory=set)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why, by path. What lies under these is unknown, which is not the same as gone."""


class Tree:
    def __init__(self, root: Path, globs: Globs, home: Path) -> None:
        """`root` is absolute, with its links resolved."""
        self.root, self.globs, self._home = root, globs, home
        # The server's environment, which may hold its key, can be read under /proc.
        self._barred = [each.stat() for each in (home, Path("/proc")) if each.exists()]

    def scan(self) -> Scan:
        """Every regular file that the globs admit. Raises OSError if the folder as a whole cannot be read."""
        with self._reach((), _LIST) as root:
            scan = Scan(str(os.fstat(root).st_dev))
            self._scan(root, "", scan)
        if len(scan.files) > MOST_FILES:
            raise OSError(EFBIG, f"It holds more than {MOST_FILES:,} files. Narrow it with include or ignore")
        return scan

    def read(self, path: str) -> tuple[bytes, Stamp]:
        names = path.split("/")
        if "\0" in path or {"", ".", ".."} & set(names):
            raise Forbidden(f'"{path}" is not a path inside the folder. Write it as events do, as in "in/a.csv".')
        if not self.globs.admit(path):
            raise Forbidden(f'"{path}" is hidden, temporary or left out by the folder\'s include and ignore.')
        try:
            with self._reach(names, _READ) as descriptor:
                status = os.fstat(descriptor)
                if not stat.S_ISREG(status.st_mode):
                    raise Invalid(f'"{path}" is not a regular file.')
                if status.st_nlink > 1 and any(os.path.samestat(status, each.lstat()) for each in self._home.iterdir()):
                    raise _OutOfBounds
                with open(descriptor, "rb", closefd=False) as file:
                    content = file.read(LARGEST_READ + 1)
        except FileNotFoundError:
            raise NotFound(f'There is no file "{path}" in the folder.') from None
        except OSError as error:
            why = "Part of it is a link, or is no directory" if error.errno in (ELOOP, ENOTDIR) else error.strerror
            raise Forbidden(f'"{path}" cannot be read. {why}.') from None
        if len(content) > LARGEST_READ:
            raise TooLarge(f'"{path}" is larger than {LARGEST_READ // 1_000_000} MB, the most that can be read.')
        return content, _stamp(status)

    @contextmanager
    def _reach(self, names: Sequence[str], flags: int) -> Iterator[int]:
        *above, last = *self.root.parts, *names
        with ExitStack() as opened:
            parent = None
            for name in above:
                parent = opened.enter_context(self._open(parent, name, _PASS_THROUGH))
            yield opened.enter_context(self._open(parent, last, flags))

    @contextmanager
    def _open(self, parent: int | None, name: str, flags: int) -> Iterator[int]:
        descriptor = os.open(name, flags, dir_fd=parent)
        try:
            status = os.fstat(descriptor)
            if any(os.path.samestat(status, each) for each in self._barred):
                raise _OutOfBounds
            yield descriptor
        finally:
            os.close(descriptor)

    def _scan(self, directory: int, prefix: str, scan: Scan) -> None:
        scan.directories.add(str(self.root / prefix))
        with os.scandir(directory) as entries:
            for entry in entries:
                if len(scan.files) > MOST_FILES:
                    return
                try:
                    with suppress(FileNotFoundError, _OutOfBounds):
                        self._visit(directory, entry, prefix + entry.name, scan)
                except OSError as error:
                    scan.unreadable[prefix + entry.name] = f"{error.strerror}."
                except UnicodeEncodeError:
                    scan.unreadable[ascii(prefix + entry.name)[1:-1]] = "Its name is not UTF-8. Rename it."

    def _visit(self, directory: int, entry: os.DirEntry[str], path: str, scan: Scan) -> None:
        if entry.is_file(follow_symlinks=False) and self.globs.take(path):
            path.encode()  # An event cannot carry a name that is not text.
            scan.files[path] = _stamp(entry.stat(follow_symlinks=False))
        elif entry.is_dir(follow_symlinks=False) and self.globs.enter(path):
            if path.encode().count(b"/") >= _DEEPEST:
                raise OSError(ELOOP, f"It is more than {_DEEPEST} directories deep")
            with self._open(directory, entry.name, _LIST) as inner:
                self._scan(inner, f"{path}/", scan)


def _stamp(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, min(max(status.st_mtime_ns, 0), _LAST_NANOSECOND))
