import random

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob import Network, Variable

RANGES = {"p": ("1/10", "9/10"), "q": (0, "1/2")}
ROOT = [["p/2", "p/2", "1 - p"], ["q", "1/2 - q", "1/2"]]
ROWS = [[["p", "1 - p"], ["1/2", "1/2"]], ["q", "1 - q"], [["p*q", "1 - p*q"], ["q", "1 - q"]]]


def symbolic():
    return Network([Variable("A", 3, rows=ROOT), Variable("B", 2, ["A"], ROWS)], parameters=RANGES)


@pytest.mark.parametrize("transform", [ep.dts, ep.binarization, ep.exact_binarization])
def test_substituting_commutes_with_transforming(transform):
    rng, network = random.Random(0), symbolic()
    result = transform(network)
    for _ in range(6):
        values = {"p": mpq(rng.randint(1, 9), 10), "q": mpq(rng.randint(0, 5), 10)}
        fixed = ep.Transformed(result.network.substitute(values), result.map)
        assert fixed.strong_extension() == transform(network.substitute(values)).strong_extension()


def test_a_minimum_is_resolved_only_where_the_range_decides_it():
    import sympy

    vertices = [["p", "1 - p"], ["p/2", "1 - p/2"], ["1/4", "3/4"]]
    p = sympy.Symbol("p")
    for low, expected in (("1/2", sympy.Rational(1, 4)), ("1/4", sympy.Min(p / 2, sympy.Rational(1, 4)))):
        network = Network([Variable("A", 2, rows=vertices)], parameters={"p": (low, 1)})
        row = ep.binarization(network).network.row("A")
        assert (sympy.sympify(row.lower[0]).doit(), row.upper[0]) == (expected, p)


@pytest.mark.parametrize(
    "call", [lambda n: ep.dts(n, mode="float"), lambda n: ep.query(n, method="gl2u"), ep.strong_extension]
)
def test_work_that_needs_numbers_says_so(call):
    with pytest.raises(ep.InputError, match="parameters"):
        call(symbolic())
