import shlex
import shutil
import sys
from pathlib import Path

import pytest

from exactprob.testing import generate_suite


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    generate_suite(folder, "bayes", 6, seed=1, size=5, jobs=1)
    return folder


@pytest.fixture
def suite(generated, tmp_path):
    """Six Bayesian cases, bayes-s1-0000 to bayes-s1-0005, in a folder whose name a shell would misread."""
    return Path(shutil.copytree(generated, tmp_path / "a $(suite); é"))


@pytest.fixture
def engine():
    """The command line of an engine that copies the proved answers, but for the cases that it is told to spoil."""
    return shlex.join([sys.executable, "-S", "-I", str(Path(__file__).with_name("copying_engine.py"))])
