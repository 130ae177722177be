"""What every server of one store has in common. A store that is restored from a backup is another installation."""

import sqlalchemy as sa

from wakeful.store.nodes import TRANSIENT
from wakeful.store.rows import Row, Text, column


class Installation(Row, table=True):
    """There is one."""

    __table_args__ = TRANSIENT

    key: str = column(Text, primary_key=True)
    key_proof: bytes = column(sa.LargeBinary)
    """An empty text, sealed under the secret key."""
