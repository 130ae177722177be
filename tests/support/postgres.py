"""A database of its own for each test, on the server that WAKEFUL_TEST_POSTGRES names."""

import os
import uuid
from contextlib import contextmanager

import psycopg

SERVER = os.environ.get("WAKEFUL_TEST_POSTGRES")
HOW_TO_GET_ONE = "needs PostgreSQL: set WAKEFUL_TEST_POSTGRES=postgresql://USER@127.0.0.1:PORT/postgres"


@contextmanager
def new_database(like=None):
    """An empty one, or a copy of the one at another URL."""
    name = f"wakeful_{uuid.uuid4().hex}"
    with psycopg.connect(SERVER, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}" + (f" TEMPLATE {like.rpartition('/')[2]}" if like else ""))
        try:
            yield f"{SERVER.rpartition('/')[0]}/{name}"
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
