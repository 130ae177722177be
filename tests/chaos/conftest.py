import pytest

from chaos.fleet import Fleet
from support import postgres
from support.forks import Forked


@pytest.fixture
def doomed(wakeful):
    """A server in a process of its own, not yet started, with the home, database and clock of `wakeful`."""
    server = Forked(wakeful.home, wakeful.settings["database_url"], wakeful.clock)
    yield server
    server.kill()


@pytest.fixture
def postgres_server():
    if not postgres.SERVER:
        pytest.skip(postgres.HOW_TO_GET_ONE)


@pytest.fixture
def shared_database(postgres_server, request):
    with postgres.new_database(request.getfixturevalue("migrated_postgres")) as url:
        yield url


@pytest.fixture
def pair(tmp_path, shared_database):
    """Two nodes, not yet started."""
    with Fleet(tmp_path, 2, shared_database) as fleet:
        yield fleet
