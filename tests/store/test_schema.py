import importlib
import pkgutil

import pytest
import sqlalchemy as sa

import wakeful.store
from wakeful.store.rows import Row

DUCKDB = [
    "SELECT table_name, column_name, data_type, is_nullable, column_default FROM duckdb_columns() WHERE NOT internal",
    "SELECT table_name, constraint_type, constraint_text, constraint_column_names::text FROM duckdb_constraints()",
    "SELECT table_name, sql FROM duckdb_indexes()",
]
POSTGRES = [
    "SELECT table_name, column_name, data_type, is_nullable, column_default FROM information_schema.columns"
    " WHERE table_schema = 'public'",
    "SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint"
    " WHERE connamespace = 'public'::regnamespace",
    "SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'public'",
]


def catalogue(connection):
    queries = DUCKDB if connection.dialect.name == "duckdb" else POSTGRES
    return {tuple(row) for query in queries for row in connection.exec_driver_sql(query) if row[0] != "alembic_version"}


def test_migrations_build_exactly_the_tables_that_the_code_declares(store):
    for module in pkgutil.iter_modules(wakeful.store.__path__, "wakeful.store."):
        importlib.import_module(module.name)
    with store.database.engine.begin() as connection:
        migrated = catalogue(connection)
        Row.metadata.drop_all(connection)
    with store.database.engine.begin() as connection:
        assert catalogue(connection) == set()
        Row.metadata.create_all(connection)
        assert catalogue(connection) == migrated
    assert any("waiting_for IS NOT NULL" in str(line) for line in migrated)


def test_the_database_refuses_a_blocked_task_that_does_not_say_why(store):
    insert = (
        "INSERT INTO task (id, agent, subscriber, declaration, event, title, status, run, failures, size, nudged,"
        " crashes, created_at) VALUES (1, 'a', 's', 1, 1, 't', 'blocked', 0, 0, 0, false, 0, '2027-01-01')"
    )
    with pytest.raises(sa.exc.IntegrityError, match=r"(?i)check"), store.database.engine.begin() as connection:
        connection.exec_driver_sql(insert)
