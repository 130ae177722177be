"""Fixtures. A test that takes a server runs on both databases, unless it is marked `one_database`."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from support import postgres
from support.models import ScriptedModel
from support.outside import Outside
from support.servers import InProcess, Process

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    if "database_url" in metafunc.fixturenames:
        one = metafunc.definition.get_closest_marker("one_database")
        metafunc.parametrize("database_url", ["duckdb"] if one else ["duckdb", "postgres"], indirect=True)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Starting workers costs more than a few named files take. A test waits for half its time, so a core takes two."""
    return 0 if config.args_source is pytest.Config.ArgsSource.ARGS else min(2 * os.cpu_count(), 8)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("WAKEFUL_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here. {report.longrepr[2]}"
    return report


@pytest.fixture
def database_url(request):
    if request.param == "duckdb":
        yield None
    elif not postgres.SERVER:
        pytest.skip(postgres.HOW_TO_GET_ONE)
    else:
        with postgres.new_database() as url:
            yield url


@pytest.fixture
def wakeful(tmp_path, database_url):
    server = InProcess(tmp_path / "home", database_url).start()
    yield server
    server.stop()


@pytest.fixture
def process(tmp_path, database_url):
    """A server in a process of its own, not yet started."""
    server = Process(tmp_path / "home", database_url)
    yield server
    server.kill()


@pytest.fixture
def outside():
    with Outside() as server:
        yield server


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(scope="session")
def shared_data():
    """Real payloads and tables of cases, which are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the outside test files in ../shared/data")
    return folder
