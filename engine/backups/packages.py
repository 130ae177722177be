"""The home's packages, as a backup holds them. The store has their files too, but these can be edited."""

from collections.abc import Iterator
from pathlib import Path

from wakeful.engine.home import Home
from wakeful.store.backups.archive import Files

_LEFT_OUT = (".git", ".venv", "__pycache__")


def files_of(home: Home) -> Files:
    """A package that is a link to a folder outside the home becomes a copy of that folder."""
    regular, links = {}, {}
    for package in sorted((home.path / "packages").glob("[!.]*")):
        folder, name = package.resolve(), Path("packages", package.name)
        if not folder.exists():
            links[str(name)] = str(package.readlink())
        for path in _within(folder) if folder.is_dir() else ():
            held_as = str(name / path.relative_to(folder))
            # A link is not followed, for it may lead to a key.
            if path.is_symlink():
                links[held_as] = str(path.readlink())
            elif path.is_file():
                regular[held_as] = path
    return Files(home.path, regular, links)


def _within(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in _LEFT_OUT:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _within(path)
        else:
            yield path
