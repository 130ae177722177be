"""The workflows that packages offer, found by reading their code and never by running it."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from wakeful.engine.packages.faults import Fault
from wakeful.engine.refusals import did_you_mean


class Reference(NamedTuple):
    package: str
    """Empty if it is the agent's own."""
    file: str
    function: str

    @classmethod
    def of(cls, written: str) -> "Reference":
        path, _, function = written.partition(":")
        package, _, file = path.rpartition("/")
        return cls(package, file, function)

    def __str__(self) -> str:
        return f"{self.package}/{self.file}:{self.function}".removeprefix("/")


class Offer(NamedTuple):
    reference: Reference
    about: str
    parameters: list[str]


def offers(folder: Path, package: str) -> Iterator[Offer]:
    """Each public `async def` whose first parameter is named `wf`, or is annotated as a `Workflow`."""
    for path in sorted(folder.glob("*.py")):
        if path.stem.isidentifier() and not isinstance(module := parse(folder, path.name), Fault):
            for function in _functions(module).values():
                if _is_offered(function):
                    about = (ast.get_docstring(function) or "").partition("\n")[0]
                    yield Offer(Reference(package, path.name, function.name), about, list(_parameters(function)))


def parse(folder: Path, file: str) -> ast.Module | Fault:
    try:
        # Opening a pipe would wait for its writer.
        if not (folder / file).is_file():
            near = did_you_mean(file, (each.name for each in folder.glob("*.py")))
            return Fault(file, None, f"The package has no such file.{near}")
        return ast.parse((folder / file).read_bytes())
    except OSError as error:
        return Fault(file, None, f"It cannot be read. {error.strerror}.")
    except SyntaxError as error:
        return Fault(file, error.lineno, f"SyntaxError: {error.msg}")
    except (ValueError, RecursionError, MemoryError) as error:
        return Fault(file, None, f"It is not Python: {error}")


def fault_in(folder: Path, reference: Reference, given: Collection[str]) -> Fault | None:
    """Why the workflow could not be called with the `given` keyword arguments, as far as reading can tell."""
    file, name = reference.file, reference.function
    if isinstance(module := parse(folder, file), Fault):
        return module
    functions = _functions(module)
    if not (function := functions.get(name)):
        is_bound = not {name, "*"}.isdisjoint(_names_bound(module))
        return None if is_bound else Fault(file, None, f'It has no function "{name}".{did_you_mean(name, functions)}')
    if function.decorator_list:
        return None
    if not isinstance(function, ast.AsyncFunctionDef) or not _positional(function):
        return Fault(file, function.lineno, f"A workflow is written `async def {name}(wf, …)`.")
    parameters = _parameters(function)
    for key in given:
        if key not in parameters and not function.args.kwarg:
            cause = f'{name} has no parameter "{key}", which `input` gives.{did_you_mean(key, parameters)}'
            return Fault(file, function.lineno, cause)
    for key, is_required in parameters.items():
        if is_required and key not in given:
            return Fault(file, function.lineno, f'{name} needs "{key}". Add it to `input`.')
    return None


_Function = ast.FunctionDef | ast.AsyncFunctionDef


def _functions(module: ast.Module) -> dict[str, _Function]:
    return {node.name: node for node in module.body if isinstance(node, _Function)}


def _names_bound(module: ast.Module) -> Iterator[str]:
    """A workflow may also be imported, assigned, or defined under an `if`."""
    for node in (each for top in module.body if not isinstance(top, _Function) for each in ast.walk(top)):
        match node:
            case ast.alias():
                yield node.asname or node.name
            case ast.Name(id=name, ctx=ast.Store()) | ast.AsyncFunctionDef(name=name):
                yield name


def _is_offered(function: _Function) -> bool:
    if not isinstance(function, ast.AsyncFunctionDef) or function.name.startswith("_") or not _positional(function):
        return False
    first = _positional(function)[0]
    return first.arg == "wf" or bool(first.annotation and "Workflow" in ast.unparse(first.annotation))


def _positional(function: _Function) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def _parameters(function: _Function) -> dict[str, bool]:
    """Those after the first, and whether each is required."""
    positional, declared = _positional(function), function.args
    required = len(positional) - len(declared.defaults)
    return {
        **{each.arg: at < required for at, each in enumerate(positional) if at},
        **{each.arg: not default for each, default in zip(declared.kwonlyargs, declared.kw_defaults, strict=True)},
    }
