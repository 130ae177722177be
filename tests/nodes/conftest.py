import pytest

from support import postgres
from support.nodes import Nodes


@pytest.fixture
def nodes(tmp_path, request):
    if not postgres.SERVER:
        pytest.skip(postgres.HOW_TO_GET_ONE)
    with postgres.new_database(request.getfixturevalue("migrated_postgres")) as url:
        cluster = Nodes(tmp_path, url)
        yield cluster
        cluster.stop()


@pytest.fixture
def pair(nodes):
    return nodes.start(), nodes.start()
