"""The words that the server and the child share. The child imports nothing else of the store."""

from typing import Literal, NamedTuple

Kind = Literal["text", "integer", "number", "boolean", "time", "date", "json"]

FIELDS = "_data"
"""The column of a collection that holds each record's fields."""
MOST_FIELDS = 200
"""How many of them become columns."""

OUT_OF_MEMORY = 3
"""The child's exit status."""


class Outline(NamedTuple):
    """What a query names. All but its inputs and topics are in lower case."""

    tables: list[str]
    whole: list[str]
    """The tables of which it may read any column, as with `*`."""
    own: list[str]
    """The names that it gives in a WITH."""
    columns: list[str]
    inputs: list[str]
    topics: list[str]
    """Any event that it can read has a topic that starts with one of these, of which "" is every topic's start."""


class BadCell(Exception):
    """A cell that cannot be answered. The message is for its writer."""
