"""Large values, kept in files beside a DuckDB store.

DuckDB handles a column 2,048 rows at a time and writes its last 122,880 again at each checkpoint.
A run of large values would make every checkpoint slower, and then fail them all for want of memory.
"""

import os
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from wakeful.store.rows import Json

LARGEST_IN_A_ROW = 64_000

_POINTER = "$overflow"
_LARGEST_IN_AN_OUTLINE = 4000


class Overflow:
    """Files named by their content. Each is on disk before the row that names it commits."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, content: bytes) -> str:
        path = self._folder / sha256(content).hexdigest()
        if not path.exists():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with NamedTemporaryFile(dir=self._folder, suffix=".new", delete=False) as draft:
                draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
            Path(draft.name).replace(path)
            _sync(self._folder)
        return path.name

    def get(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()


class Compressed(sa.TypeDecorator[bytes]):
    """A zstd frame of any size. A frame never starts as a pointer does."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        if value and len(value) > LARGEST_IN_A_ROW and (overflow := _of(dialect)):
            return (_POINTER + overflow.put(value)).encode()
        return value

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        if value and value.startswith(_POINTER.encode()) and (overflow := _of(dialect)):
            return overflow.get(value.decode().removeprefix(_POINTER))
        return value


class LargeJson(Json):
    """JSON of any size. A large document leaves its small fields in the row, where `q` can still see them."""

    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        text, overflow = super().process_bind_param(value, dialect), _of(dialect)
        # A document that merely looks like a pointer goes to a file too, so that it is never taken for one.
        if text is None or overflow is None or (len(text) <= LARGEST_IN_A_ROW and not _is_pointer(value)):
            return text
        fields = list(value.items())[:16] if isinstance(value, dict) else []
        outline = {name: each for name, each in fields if len(to_json([name, each])) <= _LARGEST_IN_AN_OUTLINE}
        return super().process_bind_param(outline | {_POINTER: overflow.put(text.encode())}, dialect)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        document = super().process_result_value(value, dialect)
        if _is_pointer(document) and (overflow := _of(dialect)):
            return from_json(overflow.get(document[_POINTER]))
        return document


def attach(dialect: sa.Dialect, folder: Path) -> None:
    """A column's type is told only its dialect, of which each engine has its own."""
    vars(dialect)["overflow"] = Overflow(folder)


def _of(dialect: sa.Dialect) -> Overflow | None:
    return vars(dialect).get("overflow")


def _is_pointer(document: Any) -> bool:
    return isinstance(document, dict) and _POINTER in document


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
