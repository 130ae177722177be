"""Templates to start an agent from. Each YAML file here is one, named after its file."""

from functools import cache
from importlib.resources import files
from typing import Any

from wakeful.engine.packages.yaml import Parsed


@cache
def templates() -> dict[str, dict[str, Any]]:
    written = sorted((each for each in files(__name__).iterdir() if each.name.endswith(".yaml")), key=str)
    return {each.name.removesuffix(".yaml"): Parsed(each.read_bytes()).document for each in written}
