"""Checking a package with no server: it is applied to an empty store, and the commit is undone."""

from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.engine.commit import Commit
from wakeful.engine.packages import contents
from wakeful.engine.packages.applying import Broken, apply
from wakeful.engine.packages.contents import Contents
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.kinds import KINDS, Noun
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
    return found


def _read(path: Path) -> Contents:
    if path.is_dir():
        found = contents.read(path)
        if not (found.entries or found.faults):
            places = ", ".join(f"{kind.directory}/" for kind in KINDS.values())
            found.faults.append(Fault(".", None, f"This declares nothing. Put .yaml files in {places}."))
        return found
    found = Contents()
    found.add(_noun_of(path), path, path.name)
    return found


def _noun_of(file: Path) -> Noun:
    return next((noun for noun, kind in KINDS.items() if kind.directory == file.absolute().parent.name), "agent")
