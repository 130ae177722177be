"""The `wakeful` command. Only `serve` opens the store: the rest work offline, or call a running server's API."""

import io
import json
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from wakeful.engine.doors.client import CallFailed, Client
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.kinds import Noun
from wakeful.engine.refusals import CannotStart

commands = App(
    name="wakeful",
    help="A home for always-on agents that ask before anything leaves.",
    version=lambda: version("wakeful"),
)
packages = App(name="package", help="Keep packages in step with git repositories.")
commands.command(packages)

Home = Annotated[Path | None, Parameter(env_var="WAKEFUL_HOME", help="The server's folder. Default: your data folder.")]
Url = Annotated[str | None, Parameter(env_var="WAKEFUL_URL", help="The server. Default: the one using the home.")]
Token = Annotated[str | None, Parameter(env_var="WAKEFUL_TOKEN", help="An API key. Default: the owner's token.")]


@commands.command
def serve(
    *,
    home: Home = None,
    host: str | None = None,
    port: int | None = None,
    database_url: str | None = None,
    public_url: str | None = None,
    max_body: str | None = None,
) -> None:
    """Run the engine, the hooks, the API and the console. Each flag is also a WAKEFUL_* variable.

    Parameters
    ----------
    host
        The address to listen on. Default: 127.0.0.1.
    port
        Default: 8501.
    database_url
        A postgresql:// URL. Default: a DuckDB file in the home.
    public_url
        Where senders and browsers reach the server, if that is through a proxy or tunnel.
    max_body
        The largest request. Default: 25MB.
    """
    flags = {f"WAKEFUL_{name.upper()}": str(value) for name, value in locals().items() if value is not None}
    import uvicorn

    from wakeful.engine.settings import read_settings

    os.environ.update(flags)
    try:
        settings = read_settings()
    except CannotStart as refusal:
        sys.exit(f"Wakeful cannot start. {refusal}")
    # The app learns its address from Streamlit's options, as it does under `streamlit run`.
    os.environ.update(STREAMLIT_SERVER_ADDRESS=settings.host, STREAMLIT_SERVER_PORT=str(settings.port))
    config = uvicorn.Config(
        "wakeful.app:app",
        host=settings.host,
        port=settings.port,
        access_log=False,
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    # First, so that a port in use stops the server before any agent wakes, and an early webhook waits.
    listener = config.bind_socket()
    listener.listen(config.backlog)
    uvicorn.Server(config).run([listener])


@commands.command
def op(
    name: str | None = None, arguments: str = "{}", /, *, home: Home = None, url: Url = None, token: Token = None
) -> None:
    """Call an op and print its answer as JSON. With no op, list them all.

    Parameters
    ----------
    name
        NOUN/VERB, such as task/list.
    arguments
        A JSON object, or @FILE to read one; @- reads standard input.
    """
    if name is None:
        for path, methods in Client(home, url, token).get("openapi.json")["paths"].items():
            print(f"{path.removeprefix('/api/'):24} {methods['post']['summary']}")
    else:
        print(json.dumps(Client(home, url, token).post(name, _read(arguments)), indent=2, ensure_ascii=False))


@commands.command
def login(*, home: Home = None, url: Url = None, token: Token = None) -> None:
    """Print a one-time link that signs a browser in."""
    print(Client(home, url, token).post("login/create", b"{}")["url"])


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
    """Remove a package that came from a repository. Its history stays."""
    Client(home, url, token).post("package/remove", _json(name=name))
    print(f"{name}: removed")


@packages.command(name="list")
def list_packages(*, home: Home = None, url: Url = None, token: Token = None) -> None:
    """List the packages, with what each owns and what is wrong with it."""
    _show(Client(home, url, token).post("package/list", _json(limit=1000))["items"])


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON and YAML are UTF-8, whatever the locale.
    try:
        commands()
    except CallFailed as failure:
        sys.exit(str(failure))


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
            sep="\n  ",
        )
    if any(view["faults"] or view["error"] for view in views):
        sys.exit(1)


def _read(arguments: str) -> bytes:
    if not arguments.startswith("@"):
        return os.fsencode(arguments)
    try:
        return sys.stdin.buffer.read() if arguments == "@-" else Path(arguments[1:]).read_bytes()
    except OSError as error:
        sys.exit(f"{arguments[1:]} cannot be read: {error.strerror}.")
