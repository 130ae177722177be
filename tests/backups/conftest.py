import os

import pytest


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    """The commands run in this process, and would read them."""
    for name in [each for each in os.environ if each.startswith("WAKEFUL_") and "_TEST_" not in each]:
        monkeypatch.delenv(name)
