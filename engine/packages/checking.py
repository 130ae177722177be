"""Checking a package with no server: it is applied to an empty store, and the commit is undone."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.packages import contents
from wakeful.engine.packages.applying import Broken, apply
from wakeful.engine.packages.contents import Contents
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.kinds import KINDS, Noun
from wakeful.engine.reactions.workflow import offered
from wakeful.engine.runtime import Engine
from wakeful.engine.settings import Settings


def check(path: Path) -> Contents:
    """What a package or one file declares, with all its faults. Their files are named from the working directory."""
    found = _read(path)

    def rehearse(commit: Commit) -> None:
        apply(commit, "check", found)
        raise Broken([])  # Committed, its agents would wake.

    # `model_construct` reads no variables, which might name a real database.
    with TemporaryDirectory() as home, Engine(Settings.model_construct(home=Path(home))) as engine:
        try:
            engine.submit(rehearse).result()
        except Broken as broken:
            within = path if path.is_dir() else path.parent
            found.faults = [each._replace(file=str(within / each.file)) for each in broken.faults]
    folder = path if path.is_dir() else path.parent / ".." if path.absolute().parent.name == "agents" else None
    if folder:
        in_code = dict.fromkeys(_faults_in_code(folder, found))
        found.faults += [each._replace(file=os.path.normpath(folder / each.file)) for each in in_code]
    return found


def _faults_in_code(folder: Path, found: Contents) -> Iterator[Fault]:
    """Code is only read. A workflow in another package cannot be checked from here."""
    for file in sorted(folder.glob("[!.]*.py")):
        if isinstance(fault := offered.parse(folder, file.name), Fault):
            yield fault
    agents = (entry.declared for entry in found.entries.values() if isinstance(entry.declared, Agent))
    for do in (subscriber.do for agent in agents for subscriber in agent.subscribers if subscriber.do.workflow):
        reference = offered.Reference.of(str(do.workflow))
        if reference.package in ("", folder.resolve().name) and (
            wrong := offered.fault_in(folder, reference, do.input)
        ):
            yield wrong


def _read(path: Path) -> Contents:
    if path.is_dir():
        found = contents.read(path)
        if not (found.entries or found.faults or any(offered.offers(path, path.name))):
            places = ", ".join(f"{kind.directory}/" for kind in KINDS.values())
            found.faults.append(Fault(".", None, f"This declares nothing. Put .yaml files in {places}."))
        return found
    found = Contents()
    found.add(_noun_of(path), path, path.name)
    return found


def _noun_of(file: Path) -> Noun:
    return next((noun for noun, kind in KINDS.items() if kind.directory == file.absolute().parent.name), "agent")
