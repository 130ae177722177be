"""Reading a package's files into declarations, and what is wrong with them."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wakeful.engine.declarations.base import Declared
from wakeful.engine.ops import registry
from wakeful.engine.packages import yaml
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.kinds import KINDS, Noun
from wakeful.engine.refusals import Invalid, Problem, Refusal

MOST_FILES = 2000

_NO_SECRETS = "A secret is never in a package. Leave it out, and set it on the server once the ingress is there."


@dataclass(frozen=True)
class Entry:
    """One file, and the one thing that it declares."""

    noun: Noun
    file: str
    parsed: yaml.Parsed
    declared: Declared

    @property
    def name(self) -> str:
        return str(vars(self.declared)["name"])

    @property
    def key(self) -> str:
        return f"{self.noun}/{self.name}"

    def faults(self, refusal: Refusal) -> list[Fault]:
        return _located(self.file, self.parsed, refusal)


@dataclass
class Contents:
    entries: dict[str, Entry] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def add(self, noun: Noun, path: Path, file: str) -> None:
        try:
            # Opening a pipe would wait for its writer.
            if not path.is_file():
                raise OSError(0, "It is not a file")
            with path.open("rb") as opened:
                parsed = yaml.Parsed(opened.read(yaml.LARGEST + 1))
        except OSError as error:
            self.faults.append(_unreadable(file, error))
        except yaml.BadYaml as error:
            self.faults.append(Fault(file, error.line, error.why))
        else:
            try:
                self._declare(noun, file, parsed)
            except Refusal as refusal:
                self.faults += _located(file, parsed, refusal)

    def _declare(self, noun: Noun, file: str, parsed: yaml.Parsed) -> None:
        if noun == "ingress" and isinstance(parsed.document, dict) and "secret" in parsed.document:
            raise Invalid.of(Problem("secret", _NO_SECRETS))
        entry = Entry(noun, file, parsed, registry.named(KINDS[noun].put).input.parse(parsed.document))
        if (first := self.entries.setdefault(entry.key, entry)) is not entry:
            raise Invalid.of(Problem("name", f'{first.file} declares the {noun} "{entry.name}" too. Rename one.'))


def read(folder: Path) -> Contents:
    contents = Contents()
    try:
        files = files_in(folder)
    except OSError as error:
        return Contents(faults=[_unreadable(".", error)])
    if len(files) > MOST_FILES:
        return Contents(faults=[Fault(".", None, f"A package has at most {MOST_FILES:,} files. Split it.")])
    for noun, path in files:
        contents.add(noun, path, printable(str(path.relative_to(folder))))
    return contents


def files_in(folder: Path) -> list[tuple[Noun, Path]]:
    """Editors' hidden files and backups are passed over."""
    files = []
    for noun, kind in KINDS.items():
        with suppress(FileNotFoundError):
            files += [
                (noun, path)
                for path in sorted((folder / kind.directory).iterdir())
                if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
            ]
    return files


def printable(name: str) -> str:
    """A file's name, which need not be text, as text."""
    return os.fsencode(name).decode(errors="replace")


def schema(noun: Noun) -> dict[str, Any]:
    """The JSON Schema of one kind of file."""
    whole = registry.named(KINDS[noun].put).input.model_json_schema()
    if noun == "ingress":
        del whole["properties"]["secret"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole, "title": f"Wakeful {noun}"}


def _located(file: str, parsed: yaml.Parsed, refusal: Refusal) -> list[Fault]:
    problems = refusal.problems or [Problem("name", refusal.message)]
    return [Fault(file, parsed.line_of(each.field), str(each)) for each in problems]


def _unreadable(file: str, error: OSError) -> Fault:
    return Fault(file, None, f"It cannot be read. {error.strerror}.")
