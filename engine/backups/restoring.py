"""Restoring a backup. All is made ready in a scratch folder, and the store takes its place last."""

import os
import shutil
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from wakeful.engine.backups import keys
from wakeful.engine.backups.restored import warning
from wakeful.engine.home import Home, write_private
from wakeful.engine.roster import EVERYTHING
from wakeful.store.agents import Switch
from wakeful.store.backups import archive
from wakeful.store.backups.archive import Manifest
from wakeful.store.backups.loading import loading
from wakeful.store.disk import sync
from wakeful.store.errors import CannotOpen

_SCRATCH = ".restoring-"


class Target(NamedTuple):
    home: Home
    database_url: str | None
    secret_key: str | None
    """WAKEFUL_SECRET_KEY, which a server prefers to the home's file."""


class Outcome(NamedTuple):
    manifest: Manifest
    dropped: list[str]
    """What was left out for want of the key."""
    kept: list[str]
    """Packages that the home had already, and that were left as they are."""


def restore(path: Path, target: Target, key_file: Path | None, *, without_secrets: bool) -> Outcome:
    home, url = target.home, target.database_url
    with archive.opened(path) as backup:
        manifest = backup.manifest
        key = None if without_secrets else _key_to_write(manifest, target, key_file)
        with home.claim(), TemporaryDirectory(prefix=_SCRATCH, dir=home.path) as folder, ExitStack() as undo:
            if not url and (there := sorted(home.path.glob(f"{home.store.name}*"))):
                raise CannotOpen(f"The home is not empty: it has {there[0]}. Give another --home.")
            scratch = Home(Path(folder))
            _clear_up_after_crashes(home, scratch)
            backup.unpack_files(scratch.path)
            if key:
                write_private(scratch.secret_key, key)
            with loading(backup, url or scratch.store) as loaded:
                loaded.pause(Switch(name=EVERYTHING, since=datetime.now(UTC)))
                loaded.mark_restored(manifest.taken_at, warning(manifest.taken_at))
                dropped = loaded.drop_secrets() if without_secrets else []
                kept = _move_files_in(scratch, home, undo)
            # In reverse, since the store's own name comes before those of its companions.
            for each in sorted(scratch.path.glob(f"{home.store.name}*"), reverse=True):
                _move(each, home.path / each.name, undo)
            undo.pop_all()
    return Outcome(manifest, dropped, kept)


def _key_to_write(manifest: Manifest, target: Target, key_file: Path | None) -> str | None:
    """The key for the home's file, or None if the server will have it anyway. Refuses a wrong one."""
    home, proof = target.home, manifest.key_proof
    if proof is None:
        return None

    def checked(key: str, source: object) -> str:
        if not keys.fits(key, proof, home):
            raise CannotOpen(f"The key in {source} does not open this backup's secrets. Use the original server's.")
        return key

    if target.secret_key:
        checked(target.secret_key, "WAKEFUL_SECRET_KEY")
    elif home.secret_key.exists():
        checked(_read_key(home.secret_key), home.secret_key)
    elif key_file:
        return checked(_read_key(key_file), key_file)
    else:
        with suppress(OSError, CannotOpen):
            return checked(_read_key(original := Home(Path(manifest.home)).secret_key), original)
        raise CannotOpen(
            "This backup's secrets need the original server's key. Give its secret.key as --key-file, or set"
            " WAKEFUL_SECRET_KEY. If the key is lost, --without-secrets restores everything else."
        )
    return None


def _read_key(path: Path) -> str:
    return path.read_text(errors="replace")


def _clear_up_after_crashes(home: Home, scratch: Home) -> None:
    for each in home.path.glob(f"{_SCRATCH}*"):
        if each != scratch.path:
            shutil.rmtree(each)


def _move_files_in(scratch: Home, home: Home, undo: ExitStack) -> list[str]:
    """Gives the packages that were there already."""
    for each in scratch.path.rglob("*"):
        if not each.is_symlink():
            sync(each)
    kept = []
    for each in [
        *scratch.path.glob("packages/*"),
        *scratch.path.glob("secret.key"),
    ]:
        place = home.path / each.relative_to(scratch.path)
        if not os.path.lexists(place):
            _move(each, place, undo)
        elif place.parent.name == "packages":
            kept.append(place.name)
    return kept


def _move(path: Path, place: Path, undo: ExitStack) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    path.rename(place)
    undo.callback(place.rename, path)
    sync(place.parent)
