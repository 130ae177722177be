"""Commands for packages: checking one with no server, and keeping one in step with git."""

import json
import sys
from pathlib import Path
from typing import Any

from cyclopts import App

from wakeful.engine.doors.cli.common import Home, Token, Url, commands
from wakeful.engine.doors.client import Client
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.kinds import Noun

packages = App(name="package", help="Keep packages in step with git repositories.")
commands.command(packages)


@commands.command
def check(path: Path, /) -> None:
    """Check a package's folder, or one of its files, with no server. Each fault is printed as FILE:LINE: CAUSE."""
    from wakeful.engine.packages import checking

    if not path.exists():
        sys.exit(f"There is no file or folder {path}.")
    found = checking.check(path)
    if found.faults:
        sys.exit("\n".join(map(str, found.faults)))
    print(f"No faults in {', '.join(found.entries) or path}.")


@commands.command
def schema(kind: Noun = "agent", /) -> None:
    """Print the JSON Schema of a package's files, which gives an editor completion."""
    from wakeful.engine.packages import contents

    print(json.dumps(contents.schema(kind), indent=2))


@packages.command(name="add")
def add_package(
    git_url: str,
    /,
    *,
    name: str | None = None,
    ref: str | None = None,
    home: Home = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Install a package from a git repository, and keep it in step.

    Parameters
    ----------
    git_url
        An https or ssh address, or a path.
    name
        Default: the repository's.
    ref
        A branch or tag. Default: the repository's default branch.
    """
    where = str(Path(git_url).resolve()) if ":" not in git_url else git_url
    _show([Client(home, url, token).post("package/add", _json(url=where, name=name, ref=ref))])


@packages.command(name="update")
def update_package(name: str, /, *, home: Home = None, url: Url = None, token: Token = None) -> None:
    """Fetch a package and apply it now."""
    _show([Client(home, url, token).post("package/update", _json(name=name))])


@packages.command(name="remove")
def remove_package(name: str, /, *, home: Home = None, url: Url = None, token: Token = None) -> None:
    """Remove a package from git, or one whose folder no live node has. Its history stays."""
    Client(home, url, token).post("package/remove", _json(name=name))
    print(f"{name}: removed")


@packages.command(name="list")
def list_packages(*, home: Home = None, url: Url = None, token: Token = None) -> None:
    """List the packages, with what each owns and what is wrong with it."""
    _show(Client(home, url, token).post("package/list", _json(limit=1000))["items"])


def _json(**arguments: object) -> bytes:
    return json.dumps(arguments).encode()


def _show(views: list[dict[str, Any]]) -> None:
    """Print packages, and fail if any is not as its files say."""
    for view in views:
        origin = f", from {view['url']} at {view['revision'][:10]}" if view["url"] else ""
        faults = (Fault(**each) for each in view["faults"])
        print(
            f"{view['name']}: {view['state']}{origin}",
            *view["owns"],
            *faults,
            *filter(None, [view["error"]]),
            *(f"The folder on {node} is another version, and is not used." for node in view["differs_on"]),
            sep="\n  ",
        )
    if any(view["faults"] or view["error"] for view in views):
        sys.exit(1)
