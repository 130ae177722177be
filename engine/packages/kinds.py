"""What a package can declare, and the ops that each is applied through."""

from typing import Literal, NamedTuple

Noun = Literal["collection", "topic", "ingress", "agent"]


class Kind(NamedTuple):
    directory: str
    put: str
    """The op whose input is the file."""


# In the order that they are applied: an agent may need any of the others.
KINDS: dict[Noun, Kind] = {
    "collection": Kind("collections", "collection/put"),
    "topic": Kind("topics", "topic/put"),
    "ingress": Kind("ingresses", "ingress/create"),
    "agent": Kind("agents", "agent/put"),
}


def noun_of(path: str) -> Noun | None:
    """What the file at this path in a package declares, if anything."""
    directory, _, name = path.rpartition("/")
    return _NOUNS.get(directory) if name.lower().endswith((".yaml", ".yml")) else None


_NOUNS = {kind.directory: noun for noun, kind in KINDS.items()}
