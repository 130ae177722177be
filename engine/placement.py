"""Where things are among the nodes: which hold a role, and which home is this one's."""

from typing import TYPE_CHECKING
from uuid import uuid4

from wakeful.engine.home import Home, write_private
from wakeful.store.nodes import Node

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


def holders(engine: "Engine", role: str | None) -> list[Node]:
    return [node for node in engine.lease.nodes.values() if node.holds(role)]


def unheld(engine: "Engine", role: str | None, so: str) -> str | None:
    """Words for a role that no live node holds, and what follows from that."""
    return f'No live node holds the role "{role}", so {so}.' if role and not holders(engine, role) else None


def home_id(home: Home) -> str:
    """It lasts as long as the home does, while a container gets a new host name each time it is made."""
    if not (file := home.path / "home.id").exists():
        write_private(file, uuid4().hex)
    return file.read_text()
