"""The live nodes: how each says that it is doing, and the roles that none of them holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from wakeful.engine.declarations.folder import WatchedFolder
from wakeful.engine.ops.shapes import View
from wakeful.engine.roster import Member
from wakeful.store.folders import Folder
from wakeful.store.nodes import Node
from wakeful.store.reader import Reader

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

_THREE_BEATS = timedelta(seconds=6)


class NodeView(View):
    """What a node of another release does not report is null."""

    name: str
    """Its machine and home."""
    url: str
    here: bool
    """It is the one that answered."""
    state: Literal["healthy", "failing", "silent"]
    """A `silent` node has missed its beats, and will be given up for dead unless it comes back."""
    problem: str | None = None
    roles: list[str]
    """With none, it holds them all."""
    version: str
    started_at: datetime
    seen_at: datetime | None
    """By the database's clock. Null on DuckDB."""
    runs: int | None = None
    max_runs: int | None = None
    free_bytes: int | None = None
    """On the disk that holds its home."""
    disk_bytes: int | None = None
    skew_seconds: float | None = None
    """How far its clock is ahead of the database's. Null on DuckDB."""


class UnheldRole(View):
    role: str
    agents: list[str]
    folders: list[str]


def live(engine: "Engine") -> list[NodeView]:
    """This one's figures are of now, and the others' of their last beat."""
    nodes = engine.lease.nodes
    own = nodes.get(engine.node.key, engine.node)
    others = (view_of(each, own.seen_at) for each in nodes.values() if each is not own)
    return sorted([view_of(own, own.seen_at, engine.peers.report()), *others], key=lambda each: each.name)


def view_of(node: Node, now: datetime | None, own_report: dict[str, Any] | None = None) -> NodeView:
    """`now` is by the database's clock."""
    report, said_at = own_report or node.report or {}, (node.report or {}).get("clock")
    return NodeView.model_validate(
        vars(node)
        | report
        | {
            "here": own_report is not None,
            "state": "silent" if is_silent(node, now) else "failing" if report.get("problem") else "healthy",
            "skew_seconds": round(said_at - node.seen_at.timestamp(), 3) if said_at and node.seen_at else None,
        }
    )


def is_silent(node: Node, now: datetime | None) -> bool:
    return bool(now and node.seen_at and now - node.seen_at > _THREE_BEATS)


def unheld_roles(reader: Reader, members: Iterable[Member], nodes: Collection[Node]) -> list[UnheldRole]:
    agents, folders = defaultdict(list), defaultdict(list)
    for agent in (each.declared for each in members):
        if agent.runs_on and agent.wired and not agent.runs_elsewhere:
            agents[agent.runs_on].append(agent.name)
    for folder in (WatchedFolder.model_validate(each.document) for each in reader.rows(Folder)):
        if folder.runs_on:
            folders[folder.runs_on].append(folder.name)
    return [
        UnheldRole(role=role, agents=agents[role], folders=folders[role])
        for role in sorted(agents | folders)
        if not any(node.holds(role) for node in nodes)
    ]
