"""Ops on packages."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name, SecretText
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.packages import contents, git
from wakeful.engine.packages.dropped import Dropped
from wakeful.engine.packages.faults import Fault
from wakeful.engine.packages.installed import Packages, Write
from wakeful.engine.packages.kinds import Noun
from wakeful.engine.packages.repositories import Repositories
from wakeful.engine.reactions.workflow.offered import offers
from wakeful.engine.refusals import Conflict, no_such
from wakeful.store.packages import Claim, Package, Repository
from wakeful.store.reader import Reader

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


def _url(url: SecretStr) -> SecretStr:
    git.check_url(url.get_secret_value())
    return url


class NewPackage(Declared):
    url: Annotated[SecretText, AfterValidator(_url)]
    """A git repository. A password or token in it is encrypted, and never shown."""
    name: Name | None = None
    """Default: the repository's."""
    ref: str | None = Field(None, max_length=200, pattern=r"^\w[\w./+@-]*$")
    """A branch or tag. Default: the repository's default branch."""


class WhichSchema(Declared):
    kind: Noun = "agent"


class SchemaView(View):
    json_schema: dict[str, Any]


class FaultView(View):
    file: str
    line: int | None
    cause: str


class PackageView(View):
    name: str
    state: Literal["applied", "empty", "broken", "stale"]
    """`broken` has faults, and its last good version runs. `stale` cannot be read or fetched just now."""
    owns: list[str]
    """What is running, as `agent/NAME`, `ingress/NAME`, `topic/NAME` and `collection/NAME`."""
    applied_at: datetime | None
    """When the newest of those was applied."""
    faults: list[FaultView]
    error: str | None
    """Why it is `stale`."""
    nodes: list[str]
    """The live nodes that have it as a folder in their home."""
    differs_on: list[str]
    """Those of them whose folder is another version, and is not used."""
    url: str | None
    ref: str | None
    revision: str | None
    """The commit that was last fetched."""
    fetched_at: datetime | None


@op("package/add")
def add(call: Working, args: NewPackage) -> PackageView:
    """Install a package from a git repository, and keep it in step. A package may declare anything."""
    call.caller.require_everything("add a package")
    url = args.url.get_secret_value()
    name = args.name or _name_in(url)
    call.engine.service(Repositories).add(name, url, args.ref, _writer(call))
    return _named(call.engine, name)


@op("package/update", scope="name")
def update(call: Working, args: ByName) -> PackageView:
    """Fetch a package's repository, if it has one, and apply its files now."""
    call.caller.require_everything("update a package")
    repositories = call.engine.service(Repositories)
    if repository := repositories.by_name.get(args.name):
        repositories.update(repository, _writer(call))
    else:
        call.engine.service(Dropped).apply_now(args.name)
    return _named(call.engine, args.name)


@op("package/remove", scope="name")
def remove(call: Writing, args: ByName) -> Empty:
    """Remove a package from git, or one whose folder no live node has. Its history, records and secrets stay."""
    packages, repositories = call.engine.service(Packages), call.engine.service(Repositories)
    saved = packages.named(args.name).saved
    if args.name in repositories.by_name:
        repositories.forget(call.commit, args.name)
    elif copies := call.engine.service(Dropped).live_copies(saved):
        folders = " and ".join(f"{each.node}/packages/{args.name}" for each in copies)
        raise Conflict(f'"{args.name}" came from no repository. To remove it, take away {folders}.')
    packages.remove(call.commit, args.name)
    return Empty()


@op("package/list")
def list_packages(call: Reading, listing: Listing) -> Page[PackageView]:
    """Every package by name, with what it owns and what is wrong with it."""
    views = _views(call.engine, call.reader)
    return page_of_views(call.reader, views, PackageView, listing)


@op("package/schema")
def schema(call: Reading, args: WhichSchema) -> SchemaView:
    """The JSON Schema of a package's files, for an editor."""
    return SchemaView(json_schema=contents.schema(args.kind))


def _writer(call: Working) -> Write:
    return lambda change: call.write(lambda writing: change(writing.commit))


def _name_in(url: str) -> str:
    last = re.split("[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return "-".join(re.findall("[a-z0-9]+", last.lower()[:64])) or "package"


def _named(engine: "Engine", name: str) -> PackageView:
    with engine.store.reading() as reader:
        views = {each.name: each for each in _views(engine, reader)}
    if name not in views:
        raise no_such("package", name, views)
    return views[name]


def _views(engine: "Engine", reader: Reader) -> list[PackageView]:
    """From the store, since memory shows a version while it is still being applied."""
    claims, repositories = reader.rows(Claim), {each.package: each for each in reader.rows(Repository)}
    return [
        _view(engine, saved, [each for each in claims if each.package == saved.name], repositories.get(saved.name))
        for saved in reader.rows(Package)
    ]


def _offers_workflows(engine: "Engine", name: str) -> bool:
    package = engine.service(Packages).by_name.get(name)
    return bool(package and package.running and any(offers(package.running.folder, name)))


def _view(engine: "Engine", saved: Package, claims: list[Claim], repository: Repository | None) -> PackageView:
    name, faults, dropped = saved.name, saved.faults, engine.service(Dropped)
    error = repository.error if repository else dropped.scanner.failure
    copies = sorted(dropped.live_copies(saved), key=lambda each: each.node)
    holds_something = claims or _offers_workflows(engine, name)
    return PackageView(
        name=name,
        state="broken" if faults else "stale" if error else "applied" if holds_something else "empty",
        nodes=[each.node for each in copies],
        differs_on=[each.node for each in copies if each.version != saved.latest],
        owns=sorted(each.key for each in claims),
        applied_at=max((each.applied_at for each in claims), default=None),
        faults=[FaultView.of(Fault(*each)) for each in faults],
        error=error,
        url=git.without_credentials(engine.service(Repositories).url_of(repository)) if repository else None,
        ref=repository.ref if repository else None,
        revision=repository.revision if repository else None,
        fetched_at=repository.fetched_at if repository else None,
    )
