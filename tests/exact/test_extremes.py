import contextlib
import itertools
import math
import random

import pytest
from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import exp, power
from exactprob.exact.closed.hypergeometric import kummer, polylog
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.extremes.calculus import derivative, factored
from exactprob.exact.extremes.intervals import IntervalFold
from exactprob.exact.extremes.optimum import GREATEST, LEAST, compare
from exactprob.exact.extremes.reduction import Optimiser
from exactprob.exact.extremes.zeros import zeros_of
from exactprob.exact.values import Enclosure

p, q = parameter("p"), parameter("q")
BOX = {"p": (mpq(1, 10), mpq(3)), "q": (mpq(1, 4), mpq(2))}
FUNCTIONS = [
    p * p * exp(-p * q) / (1 + q * exp(-p)),
    power(q / (1 + q), p) * p,
    polylog(3, exp(-p) / (1 + q)) * p**3,
    kummer(mpq(3, 2), mpq(4), p - q * q) + exp(-p),
    (p * p - q) ** 2 + (p * q - 1) ** 2 + p,
    power(1 + p * q, mpq(1, 2)) * exp(-((p - 1) ** 2) - (q - 1) ** 2),
]


def random_point(chooser, box):
    return {name: low + (high - low) * mpq(chooser.randint(0, 64), 64) for name, (low, high) in box.items()}


@pytest.mark.parametrize("seed", range(30))
def test_a_linear_fractional_optimum_is_that_of_the_best_corner(seed):
    chooser = random.Random(seed)
    names = [f"p{index}" for index in range(chooser.randint(2, 9))]
    box = {name: (mpq(chooser.choice([0, 1, 3]), 10), mpq(chooser.choice([5, 8, 10]), 10)) for name in names}

    def polynomial():
        chances = [(parameter(name), 1 - parameter(name), 1) for name in names]
        terms = (math.prod(map(chooser.choice, chances)) for _ in range(4))
        return sum(terms, mpq(0))

    top, rest = polynomial(), polynomial()
    corners = [dict(zip(names, corner, strict=True)) for corner in itertools.product(*box.values())]
    pairs = [(substitute(top, corner), substitute(rest, corner)) for corner in corners]
    values = [a / (a + b) for a, b in pairs if a + b]
    found = [Optimiser(17).optimum(top / (top + rest), box, sense).value for sense in (LEAST, GREATEST)]
    assert found == [min(values), max(values)]


def test_corners_that_floats_cannot_tell_apart_are_compared_exactly():
    names = [f"p{index}" for index in range(10)]
    tiny = sum(parameter(name) * parameter(other) for name, other in itertools.pairwise(names[1:])) / 10**40
    function = 1 + parameter("p0") - tiny
    best = Optimiser(17).optimum(function, dict.fromkeys(names, (mpq(0), mpq(1))), LEAST)
    assert best.value == 1 - mpq(8, 10**40)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_intervals_hold_the_values_and_the_slopes(function):
    chooser, logarithms = random.Random(0), {}
    slope = derivative(function, "p", logarithms)
    for _ in range(10):
        one, other = random_point(chooser, BOX), random_point(chooser, BOX)
        other["p"] += mpq(1, 1000)
        fold = IntervalFold({name: tuple(sorted((one[name], other[name]))) for name in BOX}, logarithms, 128)
        start, end = substitute(function, one), substitute(function, {**one, "p": other["p"]})
        for value, (low, high) in ((start, fold(function)), ((end - start) / (other["p"] - one["p"]), fold(slope))):
            assert compare(low, value) <= 0 <= compare(high, value)


@pytest.mark.parametrize("effort", [0, 30_000])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_less_effort_never_gives_a_wrong_bound(function, effort):
    chooser = random.Random(1)
    for sense in (LEAST, GREATEST):
        best = Optimiser(17, effort=effort).optimum(function, BOX, sense)
        values = [substitute(function, random_point(chooser, BOX)) for _ in range(20)]
        assert -sense not in [compare(value, best.value) for value in values]
        if all(isinstance(coordinate, mpq) for coordinate in best.point.values()):
            order = compare(substitute(function, best.point), best.value)
            assert order == (None if isinstance(best.value, Enclosure) else 0)


def test_zeros_along_faces_move_into_the_ratio():
    value = (1 - exp(-p * q)) * exp(p) - p * q * exp(p - p * q)
    ratio, unit, core = factored(value, [("p", mpq(0)), ("q", mpq(0))])
    assert is_zero(ratio * unit * core - value)
    assert substitute(ratio * unit * core / (p * q) ** 2, {"p": mpq(0), "q": mpq(0)}) == mpq(1, 2)


@pytest.mark.parametrize("function", [own - 1 for own in FUNCTIONS[3:]] + [(p - 2 * q) * exp(-p * p) / (1 + q)])
def test_a_function_of_either_sign_is_bounded(function):
    chooser = random.Random(2)
    values = [substitute(function, random_point(chooser, BOX)) for _ in range(20)]
    for sense in (LEAST, GREATEST):
        best = Optimiser(6, effort=10_000).optimum(function, BOX, sense)
        assert -sense not in [compare(value, best.value) for value in values]


@pytest.mark.parametrize(
    ("function", "ends"), [(1 / (p - 1), (-math.inf, math.inf)), (-1 / (p * p - 2) ** 2, (-math.inf, mpq(-1, 49)))]
)
def test_a_pole_has_its_sign(function, ends):
    assert tuple(Optimiser(17).optimum(function, BOX, sense).value for sense in (LEAST, GREATEST)) == ends


@pytest.mark.parametrize("high", [mpq(1), math.inf])
@pytest.mark.parametrize(
    "value",
    [p + q - p * q, 1 - 4 * p * (1 - p) * q, (p - q) ** 2 * (3 * p - 1), p * p + q, 1 - exp(p - q), p * q - p + q * q],
)
def test_every_zero_meets_an_equation(value, high):
    equations = zeros_of(value, dict.fromkeys("pq", (mpq(0), high)))
    points = [dict(zip("pq", own, strict=True)) for own in itertools.product([mpq(k, 6) for k in range(7)], repeat=2)]
    zeros = [point for point in points if is_zero(substitute(value, point))]

    def holds(name, root, point):
        with contextlib.suppress(ZeroDivisionError):
            return substitute(root, point) == point[name]

    assert zeros
    assert all(any(holds(*equation, point) for equation in equations) for point in zeros)
