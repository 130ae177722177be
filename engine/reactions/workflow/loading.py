"""Importing a package's code as it is now.

Each version of each package is a Python package with a name of its own, so no two collide, and a
run that is under way keeps the modules that it has.
"""

import builtins
import importlib
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from itertools import count
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

from wakeful.engine.packages.versions import Version

_serials = count(1)


class Code:
    """One version of one package's modules."""

    def __init__(self, version: Version) -> None:
        self.version, self.name = version, f"_wakeful_package_{next(_serials)}"
        self.folder = version.folder
        self.builtins = vars(builtins) | {"__import__": self._import}
        _finder.versions[self.name] = self

    def module(self, file: str) -> ModuleType:
        return importlib.import_module(f"{self.name}.{file.removesuffix('.py')}")

    def unload(self) -> None:
        for name in [each for each in sys.modules.copy() if each.partition(".")[0] == self.name]:
            sys.modules.pop(name, None)

    def spec(self, name: str) -> ModuleSpec | None:
        path = self.folder.joinpath(*name.split(".")[1:])
        for file in (path / "__init__.py", path.with_name(f"{path.name}.py")) if name != self.name else ():
            if file.is_file():
                return spec_from_file_location(name, file, loader=_Loader(self, name, str(file)))
        # A folder with no code, such as collections/, must not hide the module of that name.
        return ModuleSpec(name, None, is_package=True) if name == self.name or any(path.glob("*.py")) else None

    def _import(
        self,
        name: str,
        in_globals: Mapping[str, Any] | None = None,
        in_locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """`import helpers` finds the package's own first, as it would beside a script."""
        top = f"{self.name}.{name.partition('.')[0]}"
        if not level and (top in sys.modules or self.spec(top)):
            return builtins.__import__(name, {"__package__": self.name}, None, fromlist, 1)
        return builtins.__import__(name, in_globals, in_locals, fromlist, level)


class Library:
    """The code of every package that has been used. Call it only from a workflow's thread."""

    def __init__(self, running: Callable[[str], Version]) -> None:
        self._running = running
        self._codes: dict[Path, Code] = {}
        self._replacing = threading.Lock()

    def current(self, folder: Path) -> Code:
        version = self._running(folder.name)
        with self._replacing:
            if not (code := self._codes.get(folder)) or code.version is not version:
                self._codes[folder] = Code(version)
                if code:
                    code.unload()
            return self._codes[folder]


def place_in(folder: Path, frames: Iterable[tuple[FrameType, int]]) -> str | None:
    """The first of the frames that is in the code of any version of a package, as `file.py:line`."""
    return next(
        (f"{file}:{line}" for frame, line in frames if (file := _within(folder, frame.f_code.co_filename))), None
    )


def described(folder: Path, error: BaseException, saying: str | None = None) -> str:
    """An error in a line, after the place in the package's code that it came from."""
    place = place_in(folder, reversed(list(traceback.walk_tb(error.__traceback__))))
    if isinstance(error, BaseExceptionGroup):
        return described(folder, error.exceptions[0], saying)
    if isinstance(error, SyntaxError) and (file := _within(folder, error.filename or "")):
        place, saying = f"{file}:{error.lineno}", f"SyntaxError: {error.msg}"
    saying = saying or "".join(traceback.format_exception_only(error)).strip().removeprefix(
        f"{type(error).__module__}."
    )
    return f"{place}: {saying}" if place else saying


class _Loader(SourceFileLoader):
    def __init__(self, code: Code, name: str, path: str) -> None:
        super().__init__(name, path)
        self._code = code

    def get_code(self, fullname: str) -> CodeType:
        """Always from the source, and leaving no __pycache__ in the package."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._code.builtins
        super().exec_module(module)


class _Finder:
    def __init__(self) -> None:
        self.versions: WeakValueDictionary[str, Code] = WeakValueDictionary()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        code = self.versions.get(name.partition(".")[0])
        return code.spec(name) if code else None


def _within(folder: Path, file: str) -> str | None:
    return "/".join(path.relative_to(folder).parts[1:]) if (path := Path(file)).is_relative_to(folder) else None


_finder = _Finder()
sys.meta_path.insert(0, _finder)
