import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's files with reference answers."""
    folder = os.environ.get("EXACTPROB_CORPUS")
    if not folder:
        pytest.skip("EXACTPROB_CORPUS does not name the folder of reference files")
    return Path(folder)
