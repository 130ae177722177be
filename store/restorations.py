"""What a store knows of having been restored."""

from datetime import datetime

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column

ONLY = "only"
"""The key of its one row."""


class Restoration(Row, table=True):
    name: str = column(Text, primary_key=True)
    mark: str = column(Text)
    """Random, since one backup may be restored twice."""
    taken_at: datetime = column(Instant)
    """When the backup was taken."""
    last_event: int = column(sa.BigInteger)
    """The backup's last. The original may have finished any work that began with this event or an earlier one."""
    found_late: list[list[int]] | None = column(Json, default=None)
    """The first and last id of each stretch of later events that the original may have had too."""
    resumed_at: datetime | None = column(Instant, default=None)
    moved: bool = False
    """A person has said that the original did nothing after the backup."""
