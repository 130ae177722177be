"""The `wakeful` command. Each module here adds its own commands, and imports what is heavy only when one runs."""

import importlib
import io
import pkgutil
import sys

from wakeful.engine.doors.cli.common import commands
from wakeful.engine.doors.client import CallFailed

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON and YAML are UTF-8, whatever the locale.
    try:
        commands()
    except CallFailed as failure:
        sys.exit(str(failure))
