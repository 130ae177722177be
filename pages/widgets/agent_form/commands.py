"""What an agent's commands may see, and which need no sign-off. It writes `commands`."""

import shlex
from typing import Any

from wakeful.engine.refusals import Invalid
from wakeful.pages.widgets import literal
from wakeful.pages.widgets.form import Form, number_or_text

_WRITABLE = " (writable)"


def draw(form: Form) -> None:
    literal.quiet("A command runs with no network, and sees only the system's programs and the agent's own folder.")
    with form.within("commands") as commands:
        about = "One full path to a line. It is read-only unless you add `(writable)` after it."
        commands.text("files", "Files that it also sees", lines=True, read=_files, write=_paths, help=about)
        about = "One to a line, such as `git status`. A command that starts so runs unasked, whatever follows."
        commands.text("free", "Commands that need no sign-off", lines=True, read=_starts, write=_lines, help=about)
        commands.text("memory_mb", "Memory for each process, in MB", read=number_or_text, placeholder="2048")


def _files(typed: str) -> list[dict[str, Any]]:
    lines = filter(None, map(str.strip, typed.splitlines()))
    return [{"path": each.removesuffix(_WRITABLE), "writable": each.endswith(_WRITABLE)} for each in lines]


def _paths(files: list[dict[str, Any] | str]) -> str:
    whole = ({"path": each} if isinstance(each, str) else each for each in files)
    return "\n".join(each.get("path", "") + (_WRITABLE if each.get("writable") else "") for each in whole)


def _starts(typed: str) -> list[list[str]]:
    try:
        return list(filter(None, map(shlex.split, typed.splitlines())))
    except ValueError as error:
        raise Invalid(f"{error}. Quote as in a shell.") from None


def _lines(starts: list[list[str]]) -> str:
    return "\n".join(map(shlex.join, starts))
