"""The notebook's saved pages."""

from datetime import datetime
from typing import Any

from wakeful.store.rows import Instant, Json, Row, Text, column


class NotebookPage(Row, table=True):
    name: str = column(Text, primary_key=True)
    document: dict[str, Any] = column(Json)
    updated_at: datetime = column(Instant)
    updated_by: str = column(Text)
