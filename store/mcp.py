"""The owner's MCP servers."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column


class McpServer(Row, table=True):
    name: str = column(Text, primary_key=True)
    declaration: dict[str, Any] = column(Json)
    """With the names in `env`, and none of their values."""
    sealed_env: bytes = column(sa.LargeBinary)
    updated_at: datetime = column(Instant)
