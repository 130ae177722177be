import pytest

from wakeful.store.store import Store
from wakeful.store.transaction import Transaction


@pytest.fixture
def location(tmp_path, database_url):
    return database_url or tmp_path / "wakeful.duckdb"


@pytest.fixture
def store(location):
    opened = Store(location, Transaction)
    yield opened
    opened.close()
