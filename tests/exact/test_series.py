"""Series in every domain against SymPy's polynomials."""

import itertools
import math
import random

import pytest
import sympy
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_ends, ball_of
from exactprob.exact.closed.forms import exp
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.symbolic import to_sympy
from exactprob.exact.domains.ball_domain import BallDomain
from exactprob.exact.domains.exact_domain import EXACT
from exactprob.exact.domains.float_domain import FloatDomain
from exactprob.exact.domains.series import Layout, Series
from exactprob.exact.domains.tilted_series import Tilted

DOMAINS = {"exact": lambda: EXACT, "balls": lambda: BallDomain(100), "floats": FloatDomain}
X, Y = sympy.symbols("x y")


@pytest.fixture(params=DOMAINS)
def domain(request):
    made = DOMAINS[request.param]()
    with made.working():
        yield made


def random_series(domain, draw, lengths, unit=1):
    entries = [
        ({"x": i, "y": j}, mpq(draw.randint(1, 9), draw.randint(1, 9)) * (unit if draw.random() < 0.4 else 1))
        for i, j in itertools.product(range(lengths["x"]), range(lengths["y"]))
    ]
    series = Series.of(domain, Layout(lengths), [(powers, domain.convert(value)) for powers, value in entries])
    return series, sum(to_sympy(value) * X ** powers["x"] * Y ** powers["y"] for powers, value in entries)


def assert_equal(series, expression):
    truth, lengths = sympy.Poly(sympy.expand(expression), X, Y), series.layout.lengths
    for i, j in itertools.product(range(lengths.get("x", 1)), range(lengths.get("y", 1))):
        found, expected = series[{"x": i, "y": j}], truth.coeff_monomial(X**i * Y**j)
        if series.domain.is_exact:
            assert sympy.expand(to_sympy(found) - expected) == 0
        elif type(series.domain) is BallDomain:
            assert found.overlaps(ball_of(mpq(expected.p, expected.q), 200)) and found.rad() < 1e-15
        else:
            assert float(found) == pytest.approx(float(expected), rel=1e-9, abs=1e-9)


def truncated_exp(argument, length):
    return sum(argument**k / math.factorial(k) for k in range(length))


def check_operations(domain, seed, unit):
    draw = random.Random(seed)
    lengths = {"x": draw.randint(3, 4), "y": draw.randint(1, 5)}
    (a, f), (b, g) = (random_series(domain, draw, lengths, unit) for _ in range(2))
    third = sympy.Rational(1, 3)
    assert_equal(a * b - a, f * g - f)
    assert_equal(a.fitted(Layout({"x": 2, "y": 7})), f)
    assert_equal(a.stretched("x", domain.convert(mpq(1, 3) * unit)), f.subs(X, X * to_sympy(mpq(1, 3) * unit)))
    assert_equal(a.derivative("x", 2, 2), f.diff(X, 2) / 2)
    assert_equal(a.moved("x", domain.convert(mpq(1, 3)), a.layout), f.subs(X, X + third))
    for order in (1, 2):
        found = Tilted(a, {"x": mpq(1, 3)}).derivative("x", order, lengths["x"] - order).plain()
        assert_equal(found, (f * truncated_exp(X * third, 5)).diff(X, order) / math.factorial(order))
    total = Tilted(a, {"x": mpq(2)}).plus(Tilted(b, {"x": mpq(1, 3)})).plain()
    assert_equal(total, f * truncated_exp(2 * X, 4) + g * truncated_exp(X * third, 4))
    return a, f


@pytest.mark.parametrize("seed", range(5))
def test_operations_match_sympy(domain, seed):
    a, f = check_operations(domain, seed, 1)
    assert_equal(a * a.inverse_root(1), sympy.Integer(1))
    assert_equal(a * a.inverse_root(2) * a.inverse_root(2), sympy.Integer(1))
    inner = Series.along(domain, "x", domain.polynomial([domain.zero, domain.one, domain.one]), 4)
    assert_equal(a.composed("x", inner, a.layout), f.subs(X, X + X**2))


@pytest.mark.parametrize("unit", [exp(-1), parameter("p")], ids=["exponential", "parameter"])
def test_operations_with_irrational_coefficients_match_sympy(unit):
    check_operations(EXACT, 1, unit)


@pytest.mark.parametrize("rate", [mpq(1, 10**200), mpq(3), mpq(10**200)])
def test_floats_keep_their_accuracy_far_outside_the_range_of_float64(rate):
    floats, length = FloatDomain(), 1200
    with floats.working():
        exponential = floats.stretch(floats.hypergeometric([], [], length), floats.convert(rate))
        square = floats.multiply(exponential, exponential, length) + exponential.derivative() * floats.convert(1 / rate)
        for k in (0, 1, 600, length - 2):
            assert abs(ball_ends(square[k].mid())[0] * math.factorial(k) / ((2**k + 1) * rate**k) - 1) < 1e-12
