"""The pages that every server has. Each YAML file here is one, named after its file."""

from functools import cache
from importlib.resources import files
from typing import Any

from wakeful.engine.packages.yaml import Parsed


@cache
def shipped() -> dict[str, dict[str, Any]]:
    written = (each for each in files(str(__package__)).iterdir() if each.name.endswith(".yaml"))
    return {each.name.removesuffix(".yaml"): Parsed(each.read_bytes()).document for each in written}
