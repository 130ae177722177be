"""How long the fuzz tests run. `WAKEFUL_TEST_FUZZ=20` tries 20 times as much, and from a new seed."""

import os

import pytest
from hypothesis import HealthCheck, settings

SCALE = int(os.environ.get("WAKEFUL_TEST_FUZZ", "1"))
BOTH_DATABASES_IF_LONG = [pytest.mark.one_database] if SCALE == 1 else []


def trying(examples, **more):
    # Health checks measure time, which a busy machine spoils.
    return settings(
        max_examples=examples * SCALE,
        derandomize=SCALE == 1,
        print_blob=True,
        suppress_health_check=list(HealthCheck),
        **more,
    )
