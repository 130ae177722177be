"""A command, as an agent asks for it and a person approves it; and what an agent's commands may see and do."""

import shlex
from datetime import timedelta
from os.path import normpath
from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Text
from wakeful.engine.declarations.values import Duration, lasting, spell

LONGEST_TIMEOUT = timedelta(hours=1)
LONGEST_ARGV = 100_000


def _argv(words: list[str]) -> list[str]:
    if not words[0].strip():
        raise ValueError('The first item is the program, as in ["wc", "-l", "notes.txt"].')
    if any("\0" in word for word in words):
        raise ValueError("An argument cannot hold a NUL. Pass such text in `stdin`.")
    if sum(len(word.encode()) for word in words) > LONGEST_ARGV:
        raise ValueError(f"The arguments come to at most {LONGEST_ARGV // 1000} KB. Pass long text in `stdin`.")
    return words


def _timeout(length: timedelta) -> timedelta:
    if length > LONGEST_TIMEOUT:
        raise ValueError(f"A command runs for at most {spell(LONGEST_TIMEOUT)}.")
    return length


def _full_path(text: str) -> str:
    if not (text.startswith("/") and text.isprintable()):
        raise ValueError(f'"{text}" is not a full path. Start it with /, as in "/srv/reports".')
    return normpath("/" + text.lstrip("/"))


Argv = Annotated[list[Text], Field(min_length=1, max_length=1000), AfterValidator(_argv)]


class Command(Declared):
    argv: Argv
    """The program and its arguments, one to an item. There is no shell unless this names one."""
    stdin: Annotated[Text, Field(max_length=10_000_000)] | None = None
    """For its standard input: up to 10 million characters."""
    timeout: Annotated[Duration, AfterValidator(_timeout)] = lasting("1m")
    """It is killed after this long: at most 1h."""
    exit_codes: list[Annotated[int, Field(ge=0, le=255)]] = Field([0], min_length=1, max_length=256)
    """Those that count as success. Any other fails the step."""

    @property
    def summary(self) -> str:
        return shlex.join(self.argv)


class File(Declared):
    """A file or folder on the server's machine. A bare path is read-only."""

    path: Annotated[str, Field(max_length=4096), AfterValidator(_full_path)]
    """A full path, with no link in it, outside the server's home."""
    writable: bool = False
    """Commands may change it."""

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class Commands(Declared):
    """What its commands see, beside its own folder and the system's programs, and which need no sign-off."""

    files: list[File] = Field([], max_length=100)
    """Each is seen at its own path."""
    free: list[Argv] = Field([], max_length=100)
    """A command that starts with one of these lists runs with no sign-off, whatever arguments follow."""
    memory_mb: int = Field(2048, ge=32, le=32_768)
    """The most address space that each of a command's processes may take."""

    def frees(self, argv: list[str]) -> bool:
        return any(argv[: len(start)] == start for start in self.free)
