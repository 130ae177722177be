"""The topics on which a delivery was lately turned away, for every node to show."""

from datetime import datetime

from wakeful.store.nodes import TRANSIENT
from wakeful.store.rows import Instant, Row, Text, column


class Loss(Row, table=True):
    __table_args__ = TRANSIENT

    topic: str = column(Text, primary_key=True)
    time: datetime = column(Instant)
    why: str = column(Text)
