"""What is wrong with a package, and where."""

from typing import NamedTuple


class Fault(NamedTuple):
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"
