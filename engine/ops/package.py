"""Ops on packages."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name, SecretText
from wakeful.engine.ops.registry import Reading, Working, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.packages import contents, git
from wakeful.engine.packages.installed import Attempt, Packages
from wakeful.engine.packages.kinds import Noun
from wakeful.engine.packages.ownership import Ownership
from wakeful.engine.packages.repositories import Repositories, Write
from wakeful.engine.refusals import no_such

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
    if call.engine.service(Repositories).followed_by(args.name):
        call.engine.service(Repositories).update(args.name, _writer(call))
    call.engine.service(Packages).apply_now(args.name)
    return _named(call.engine, args.name)


@op("package/remove", scope="name")
def remove(call: Working, args: ByName) -> Empty:
    """Remove a package that came from a repository. Its history, records and ingresses' secrets stay."""
    call.engine.service(Repositories).remove(args.name, _writer(call))
    return Empty()


@op("package/list")
def list_packages(call: Reading, listing: Listing) -> Page[PackageView]:
    """Every package by name, with what it owns and what is wrong with it."""
    attempts = sorted(call.engine.service(Packages).attempts.copy().items())
    views = [_view(call.engine, name, attempt) for name, attempt in attempts if attempt.matters]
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
    attempt = engine.service(Packages).attempts.get(name)
    if not (attempt and attempt.matters):
        raise no_such("package", name)
    return _view(engine, name, attempt)


def _view(engine: "Engine", name: str, attempt: Attempt) -> PackageView:
    repositories, faults = engine.service(Repositories), attempt.faults
    claims, repository = engine.service(Ownership).of(name), repositories.followed_by(name)
    error = engine.service(Packages).scanner.failure or (repository.error if repository else None)
    return PackageView(
        name=name,
        state="broken" if faults else "stale" if error else "applied" if claims else "empty",
        owns=sorted(claims),
        applied_at=max((each.applied_at for each in claims.values()), default=None),
        faults=[FaultView.of(each) for each in faults],
        error=error,
        url=git.without_credentials(repositories.url_of(repository)) if repository else None,
        ref=repository.ref if repository else None,
        revision=repository.revision if repository else None,
        fetched_at=repository.fetched_at if repository else None,
    )
