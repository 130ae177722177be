"""The backup file: a ZIP of `manifest.json`, each table as JSON lines under zstd, and some of the home's files."""

import io
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Any, NamedTuple, cast
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, StringConstraints, ValidationError
from pydantic_core import from_json, to_json
from zstandard import ZstdCompressor, ZstdDecompressor

from wakeful.store.errors import CannotOpen
from wakeful.store.migrations import require_known

_MANIFEST = "manifest.json"
_BYTES_AT_ONCE = 4_000_000
_ROWS_A_TURN = 100


def _within(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("It leads out of the home.")
    return path


_Identifier = Annotated[str, StringConstraints(pattern=r"^[a-z_][a-z0-9_]*$")]
_InTheHome = Annotated[str, AfterValidator(_within)]


class HeldTable(BaseModel):
    columns: dict[_Identifier, str]
    """Each one's type, in the order of a line's values."""
    rows: int


class _Formatted(BaseModel):
    """All that the manifest of every release has."""

    format: str


class Manifest(_Formatted):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    taken_at: AwareDatetime
    home: str
    """Where it was taken. The key may still be there."""
    key_proof: bytes | None
    """None if it holds no secret, and so needs no key."""
    tables: dict[_Identifier, HeldTable]
    files: dict[_InTheHome, int]
    """Each one's mode."""
    links: dict[_InTheHome, str]


class Files(NamedTuple):
    """What a backup takes from a home, by the path that each will have in another."""

    home: Path
    regular: Mapping[str, Path]
    links: Mapping[str, str]


class Writing:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive

    def add_table(self, name: str, rows: Iterable[Any]) -> int:
        count = 0
        with (
            self._archive.open(_member_of(name), "w", force_zip64=True) as member,
            ZstdCompressor().stream_writer(member, closefd=False) as packed,
            io.BufferedWriter(cast("io.RawIOBase", packed), _BYTES_AT_ONCE) as lines,
        ):
            for row in rows:
                lines.write(to_json(row, bytes_mode="hex") + b"\n")
                count += 1
                if count % _ROWS_A_TURN == 0:
                    time.sleep(0)  # Or the engine's threads wait 5 ms for the GIL, many times a commit.
        return count

    def add_file(self, name: str, path: Path) -> int:
        """Gives its mode."""
        self._archive.write(path, f"home/{name}", ZIP_DEFLATED)
        return path.stat().st_mode & 0o777

    def finish(self, manifest: Manifest) -> None:
        self._archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))


@contextmanager
def writing(file: IO[bytes]) -> Iterator[Writing]:
    with ZipFile(file, "w", strict_timestamps=False) as archive:
        yield Writing(archive)


class Backup:
    def __init__(self, archive: ZipFile, manifest: Manifest) -> None:
        self._archive, self.manifest = archive, manifest

    def rows(self, table: str) -> Iterator[list[list[Any]]]:
        """A few megabytes at a time."""
        with (
            self._archive.open(_member_of(table)) as member,
            io.BufferedReader(ZstdDecompressor().stream_reader(member)) as lines,
        ):
            while some := lines.readlines(_BYTES_AT_ONCE):
                yield list(map(from_json, some))

    def unpack_files(self, folder: Path) -> None:
        for name, mode in self.manifest.files.items():
            with self._archive.open(f"home/{name}") as member, _new_path(folder, name).open("xb") as file:
                shutil.copyfileobj(member, file)
            (folder / name).chmod(mode & 0o777)
        for name, target in self.manifest.links.items():
            _new_path(folder, name).symlink_to(target)


@contextmanager
def opened(path: Path) -> Iterator[Backup]:
    """A backup that is whole, and that this release can read."""
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            manifest = _checked(archive)
        except CannotOpen:
            raise
        except Exception as error:  # A changed byte can raise almost anything from `zipfile`.
            raise CannotOpen(
                f"{path} is cut short, damaged, or not a backup of Wakeful ({_cause(error)}). Use another copy."
            ) from None
        with archive:
            yield Backup(archive, manifest)


def is_a_backup(path: Path) -> bool:
    """Of any release, and whole or not."""
    try:
        with ZipFile(path) as archive:
            _Formatted.model_validate_json(archive.read(_MANIFEST))
    except Exception:  # As in `opened`.
        return False
    return True


def _checked(archive: ZipFile) -> Manifest:
    text = archive.read(_MANIFEST)
    require_known(_Formatted.model_validate_json(text).format, "backup")
    manifest = Manifest.model_validate_json(text)
    for name in (*map(_member_of, manifest.tables), *(f"home/{each}" for each in manifest.files)):
        archive.getinfo(name)
    if damaged := archive.testzip():
        raise BadZipFile(f"{damaged} fails its checksum")
    return manifest


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return f"its {_MANIFEST} cannot be read"
    return str(error).strip('"') or type(error).__name__


def _member_of(table: str) -> str:
    return f"tables/{table}.jsonl.zst"


def _new_path(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.parent.resolve().is_relative_to(folder.resolve()):
        raise CannotOpen(f"The backup's {name} leads out of the home.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
