"""What is wrong with a package, and where."""

import os
from typing import NamedTuple


class Fault(NamedTuple):
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"


def unreadable(file: str, error: OSError) -> Fault:
    return Fault(file, None, f"It cannot be read. {error.strerror}.")


def printable(name: str) -> str:
    """A file's name, which need not be text, as text."""
    return os.fsencode(name).decode(errors="replace")
