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


@pytest.fixture
def cluster():
    """A Dask cluster of the test's own, on loopback and with no dashboard."""
    distributed = pytest.importorskip("distributed")
    loopback = "127.0.0.1:0"
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": loopback},
    ) as cluster:
        yield cluster


@pytest.fixture
def scheduler(cluster):
    return cluster.scheduler_address
