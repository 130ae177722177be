"""What PostgreSQL's tables take on disk, and giving back what deleted rows took.

A plain `VACUUM` only frees room for new rows. `VACUUM FULL` writes the table anew and locks it meanwhile, so it is
used only when few rows are left, and is called off if it takes long.
"""

import logging

import sqlalchemy as sa

_MOST_ROWS_WEIGHED = 500_000
"""A larger table is left to autovacuum."""
_MOST_BYTES_REWRITTEN = 200_000_000
_WORTH_A_REWRITE = 1_000_000
_BYTES_A_ROW = 150
"""Its header and its entries in the indexes."""

_TAKEN = sa.text(
    "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
    " WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
)

log = logging.getLogger(__name__)


def taken(connection: sa.Connection) -> int:
    return int(connection.scalar(_TAKEN) or 0)


def vacuum(connection: sa.Connection, table: sa.Table) -> bool:
    """False if the table was busy. The connection must not be in a transaction."""
    size = sum((sa.func.coalesce(sa.func.pg_column_size(each), 0) for each in table.columns), sa.literal(_BYTES_A_ROW))
    some = sa.select(size.label("size")).limit(_MOST_ROWS_WEIGHED).subquery()
    rows, live = connection.execute(sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(some.c.size), 0))).one()
    if rows == _MOST_ROWS_WEIGHED:
        return True

    def is_mostly_empty() -> bool:
        whole = connection.scalar(sa.select(sa.func.pg_total_relation_size(sa.func.to_regclass(table.name))))
        return bool(whole - live > max(3 * live, _WORTH_A_REWRITE))

    if not is_mostly_empty() or live > _MOST_BYTES_REWRITTEN:
        connection.exec_driver_sql(f'VACUUM (SKIP_LOCKED, TRUNCATE false) "{table.name}"')
        return True
    # Whoever wants the table waits behind this, even while this is waiting.
    connection.exec_driver_sql("SET lock_timeout = '200ms'")
    connection.exec_driver_sql("SET statement_timeout = '3s'")
    try:
        connection.exec_driver_sql(f'VACUUM FULL "{table.name}"')
    except sa.exc.OperationalError as error:
        log.warning("Space could not be given back to the disk yet: %s", error.orig)
        return False
    finally:
        connection.exec_driver_sql("RESET lock_timeout")
        connection.exec_driver_sql("RESET statement_timeout")
    # Rows that an older snapshot can still see have been written again too.
    return not is_mostly_empty()
