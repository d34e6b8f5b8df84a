import subprocess
import sys
import unittest

import pytest
from hypothesis import given, settings

import exactprob as ep
from exactprob import testing


def test_a_failed_assertion_shows_each_difference():
    [case] = testing.cases("polytrees", 1)
    with pytest.raises(AssertionError) as failure:
        testing.assert_matches(case, {"bounds": [[0, 1], [0, 1]]})
    lines = str(failure.value).split("\n  ")
    assert lines[0] == f"polytrees-s0-0000, {case.question}: wrong" and lines[-1] == f"model: {case.model}"
    assert sum("expected" in line and "off by" in line for line in lines) == 4


def test_an_unsupported_case_is_a_skip_and_no_reply_is_a_failure():
    [case] = testing.cases("bayes", 1)
    with pytest.raises(unittest.SkipTest):
        testing.assert_matches(case, {"unsupported": "later"})
    with pytest.raises(AssertionError, match="missing"):
        testing.assert_matches(case, None)


def test_an_empty_parametrization_raises(tmp_path):
    with pytest.raises(ep.InputError, match="holds no case"):
        testing.load_cases(tmp_path)
    with pytest.raises(ep.InputError, match="leave no case"):
        testing.cases("polytrees", 2, only="loops")


@settings(max_examples=5)
@given(testing.networks(max_nodes=2))
def test_the_strategies_are_here(network):
    assert isinstance(network, ep.Network) and len(network) <= 2


def test_neither_pytest_nor_hypothesis_is_needed():
    script = (
        "import sys; sys.modules.update(pytest=None, hypothesis=None)\n"
        "from exactprob.testing import *\n"
        "print(cases('bayes', 1)[0])\n"
        "from exactprob.testing import networks"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert finished.stdout == "bayes-s0-0000\n" and "pip install '.[testing]'" in finished.stderr
