from contextlib import ExitStack

import pytest

from support.outside import Outside
from wakeful.engine.demo import examples


@pytest.fixture
def install(wakeful):
    """`install("revenue")` applies that example, and gives an `Outside` for each host that its host rules name."""
    with ExitStack() as running:

        def install(example):
            mocks = {host: running.enter_context(Outside()) for host in examples.hosts_of(example)}
            examples.install(example, wakeful.home, {host: mock.host for host, mock in mocks.items()})
            package = wakeful.op("package/update", name=example)
            assert (package["state"], package["faults"]) == ("applied", [])
            return mocks

        yield install
