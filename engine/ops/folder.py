"""Ops on watched folders."""

from datetime import datetime
from os.path import expanduser, normpath, realpath
from pathlib import Path

from wakeful.engine.declarations.folder import WatchedFolder
from wakeful.engine.declarations.values import spell
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.permissions import ALLOW_PATH
from wakeful.engine.placement import holders
from wakeful.engine.refusals import Invalid, Problem
from wakeful.engine.sources.folders.tree import Scan
from wakeful.engine.sources.folders.watch import State, Watch, tree_of
from wakeful.engine.sources.folders.watches import Folders


class FolderView(View):
    name: str
    path: str
    include: list[str]
    ignore: list[str]
    settle: str
    hidden: bool
    runs_on: str | None
    node: str | None
    """The one that watches it."""
    state: State
    error: str | None
    """Why it is not `watching`."""
    files: int
    """How many it has seen."""
    settling: int
    """How many changes are waiting to hold still."""
    scanned_at: datetime | None
    """When it was last read."""
    saved_at: datetime


@op("folder/put", scope="name")
def put(call: Working, args: WatchedFolder) -> FolderView:
    """Watch a folder at every depth. The files that it holds now make no events; later ones make `file.NAME.*`."""
    is_here, path = call.engine.node.holds(args.runs_on), _full(args.path)
    # Links on the way to the folder are followed now, and never again. Those of another machine cannot be.
    declared = args.model_copy(update={"path": realpath(path) if is_here else normpath(path)})
    call.caller.require(f"{ALLOW_PATH}:{declared.path}")
    scan = _scan(call, declared) if is_here else None
    return call.write(lambda writing: _view(call.engine.service(Folders).put(writing.commit, declared, scan)))


@op("folder/list")
def list_folders(call: Reading, listing: Listing) -> Page[FolderView]:
    """Every watched folder, and how it is."""
    views = [_view(watch) for watch in call.engine.service(Folders).by_name.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.saved_at)[::-1], FolderView, listing)


@op("folder/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Stop watching a folder. Its files and its events stay."""
    call.engine.service(Folders).delete(call.commit, args.name)
    return Empty()


def _full(given: str) -> str:
    if "\0" in given or not Path(path := expanduser(given)).is_absolute():  # noqa: PTH111  (Path's own raises)
        raise _bad_path(f'"{given}" is not a full path. Start it with / or ~, as in "/srv/inbox".')
    return path


def _scan(call: Working, declared: WatchedFolder) -> Scan | None:
    """None if it is not on this node, and may be on another."""
    try:
        return tree_of(declared, call.engine.home.path).scan()
    except FileNotFoundError:
        if len(holders(call.engine, declared.runs_on)) > 1:
            return None
        raise _bad_path(f"There is no folder {declared.path} on the server's machine. Make it first.") from None
    except OSError as error:
        raise _bad_path(f"{declared.path} cannot be watched. {error.strerror}.") from None


def _bad_path(why: str) -> Invalid:
    return Invalid.of(Problem("path", why))


def _view(watch: Watch) -> FolderView:
    return FolderView.of(
        dict(watch.declared)
        | watch.condition._asdict()
        | {
            "settle": spell(watch.declared.settle),
            "node": watcher.name if (watcher := watch.watcher) else None,
            "files": watch.saved.files,
            "settling": watch.saved.settling,
            "scanned_at": watch.scanned_at,
            "saved_at": watch.saved.saved_at,
        }
    )
