"""Float mode on networks never shows a value that cancelled or underflowed."""

import pytest

import exactprob as ep

METHODS = ["auto", "2u", "gl2u", "ls"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("function", "truth"), [({"0": 2 * 10**20 + 3, "1": -(10**20)}, 1), ({"0": "2.0000000000003", "1": -1}, 1e-13)]
)
def test_an_expectation_that_cancels(method, function, truth):
    network = ep.Network([ep.Variable("A", ["0", "1"], rows={"0": ("1/3", "1/2"), "1": ("1/2", "2/3")})])
    found = ep.expectation(network, "A", function, mode="float", method=method)
    assert found.lower == truth and type(found.lower) is float and "computed again" in found.notes[-1]


def test_a_probability_that_underflows():
    network = ep.Network(
        [ep.Variable(name, ["0", "1"], rows={"0": ("1e-200", "2e-200"), "1": (0, 1)}) for name in "AB"]
    )
    found = ep.probability(network, {"A": "0", "B": "0"}, mode="float")
    assert (found.lower_value.decimal(3), found.upper_value.decimal(3)) == ("1.00e-400", "4.00e-400")
    assert not ep.probability(network, {"A": "1", "B": "1"}, mode="float").notes
