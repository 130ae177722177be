"""The example packages, and copies of them that reach stand-ins in place of the real services."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from wakeful.engine.packages.yaml import Parsed

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ("github", "office", "operations", "revenue")


def hosts_of(example: str) -> set[str]:
    """Those that its agents' host rules name."""
    agents = (Parsed(file.read_bytes()).document for file in (EXAMPLES / example).glob("agents/*.yaml"))
    return {rule["host"] for agent in agents for rule in agent.get("outside", ())}


def redirected(text: str, stand_ins: Mapping[str, str]) -> str:
    """With each host replaced by its stand-in's `ADDRESS:PORT`, which speaks plain HTTP."""
    for host, stand_in in stand_ins.items():
        text = text.replace(f"https://{host}", f"http://{host}")
        text = re.sub(rf"(?<![\w.@-]){re.escape(host)}(?![\w-]|\.\w)", stand_in, text)
    return text


def install(example: str, home: Path, stand_ins: Mapping[str, str]) -> None:
    """Each host needs a stand-in of its own, or one host's rule would decide another's requests."""
    own = {host: stand_ins[host] for host in hosts_of(example)}
    # Hidden until it is whole: a running server would apply it with the real addresses.
    draft = home / "packages" / f".{example}"
    shutil.copytree(EXAMPLES / example, draft, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    for file in (*draft.rglob("*.yaml"), *draft.rglob("*.py")):
        file.write_text(redirected(file.read_text("utf-8"), own), "utf-8")
    draft.rename(draft.with_name(example))
