"""Reading a package's files into declarations, and what is wrong with them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wakeful.engine.declarations.base import Declared
from wakeful.engine.ops import registry
from wakeful.engine.packages import yaml
from wakeful.engine.packages.faults import Fault, printable, unreadable
from wakeful.engine.packages.kinds import KINDS, Noun, noun_of
from wakeful.engine.packages.listing import Listing
from wakeful.engine.refusals import Invalid, Problem, Refusal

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
            self.faults.append(unreadable(file, error))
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
    listing = Listing(folder)
    contents = Contents(faults=[listing.fault] if listing.fault else [])
    for noun in KINDS:
        for path in (each for each in listing.files if noun_of(each) == noun):
            contents.add(noun, listing.root / path, printable(path))
    return contents


def schema(noun: Noun) -> dict[str, Any]:
    """The JSON Schema of one kind of file."""
    whole = registry.named(KINDS[noun].put).input.model_json_schema()
    if noun == "ingress":
        del whole["properties"]["secret"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole, "title": f"Wakeful {noun}"}


def _located(file: str, parsed: yaml.Parsed, refusal: Refusal) -> list[Fault]:
    problems = refusal.problems or [Problem("name", refusal.message)]
    return [Fault(file, parsed.line_of(each.field), str(each)) for each in problems]
