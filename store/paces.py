"""How much has lately been sent to each host, and which hosts have asked for a rest."""

from datetime import datetime

from wakeful.store.rows import Instant, Json, Row, Text, column

Counts = list[tuple[float, int]]
"""Sends, oldest first. Those close together are one entry: the POSIX time of the last, and how many."""


class Pace(Row, table=True):
    key: str = column(Text, primary_key=True)
    """A host and a period."""
    sends: Counts = column(Json)


class Rest(Row, table=True):
    key: str = column(Text, primary_key=True)
    """An agent and a host."""
    until: datetime = column(Instant)
