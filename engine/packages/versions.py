"""One version of a package's files: as the store holds it, and as a folder that only the server writes."""

import shutil
import tarfile
import weakref
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, cast

import zstandard

from wakeful.engine.packages.faults import Fault, printable, unreadable
from wakeful.engine.packages.listing import Listing
from wakeful.store.events import compress
from wakeful.store.rows import digest as digest_of

_EXECUTABLE = 0o100


class Version:
    """Its folder is made when it is first wanted, and lasts as long as anything holds the version."""

    def __init__(self, place: Path, digest: str, archive: bytes = b"", fault: Fault | None = None) -> None:
        self.digest, self.archive = digest, archive
        self.fault = fault
        """Why its files could not be taken. It then has no archive."""
        self._place = place

    @classmethod
    def unfit(cls, place: Path, fault: Fault) -> "Version":
        return cls(place, digest_of(str(fault)), fault=fault)

    @classmethod
    def of(cls, place: Path, listing: Listing) -> "Version":
        """No time or owner goes into it, so the same files are the same version on any machine."""
        if listing.fault:
            return cls.unfit(place, listing.fault)
        with tarfile.open(fileobj=(packed := BytesIO()), mode="w") as archive:
            for path, status in listing.files.items():
                try:
                    with (listing.root / path).open("rb") as file:
                        content = file.read(status.st_size)
                except OSError as error:
                    return cls.unfit(place, unreadable(printable(path), error))
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(content), 0o600 | status.st_mode & _EXECUTABLE
                archive.addfile(member, BytesIO(content))
        return cls(place, sha256(packed.getbuffer()).hexdigest(), compress(packed.getvalue()))

    @cached_property
    def folder(self) -> Path:
        self._place.mkdir(parents=True, exist_ok=True)
        folder = Path(mkdtemp(dir=self._place))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with tarfile.open(fileobj=BytesIO(zstandard.decompress(self.archive))) as archive:
            for member in archive:
                (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                path.touch(member.mode)
                path.write_bytes(cast("IO[bytes]", archive.extractfile(member)).read())
        return folder
