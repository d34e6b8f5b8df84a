"""Closed forms against SymPy and mpmath, which share no logic with them."""

import math
import pickle
import random

import mpmath
import pytest
import sympy
from flint import ctx
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.closed.balls import ball_of
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import dot_products, exp, named, power
from exactprob.exact.closed.hypergeometric import kummer, polylog
from exactprob.exact.closed.multivariate import embedded, ring
from exactprob.exact.closed.normal import UndecidedError, is_zero, sign, simplified
from exactprob.exact.closed.polylogs import summed_moment
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.text import symbol_text
from exactprob.exact.closed.values import exact_value

P = parameter("p")
Q = exp(-1)


def random_pair(draw, depth, symbolic):
    """One positive value, as a closed form and as a SymPy expression in p."""
    if not depth:
        if symbolic and draw.random() < 0.3:
            return P, sympy.Symbol("p")
        top, bottom = draw.randint(1, 9), draw.randint(1, 9)
        return mpq(top, bottom), sympy.Rational(top, bottom)
    (a, x), (b, y) = random_pair(draw, depth - 1, symbolic), random_pair(draw, draw.randrange(depth), symbolic)
    k = draw.choice([-3, -2, -1, 1, 2, 3])
    return draw.choice(
        [
            lambda: (a + b, x + y),
            lambda: (a * b, x * y),
            lambda: (a / b, x / y),
            lambda: (exp(-a / (1 + a)), sympy.exp(-x / (1 + x))),
            lambda: (power(a, mpq(k, 2)), x ** sympy.Rational(k, 2)),
            lambda: (power(a - b, 2) + 1, (x - y) ** 2 + 1),
        ]
    )()


@pytest.mark.parametrize("seed", range(80))
def test_digits_text_expression_and_pickle_all_have_the_value_that_sympy_gives(seed):
    form, expression = random_pair(random.Random(seed), 3 + seed % 2, symbolic=seed % 3 == 0)
    value, point = exact_value(form), {sympy.Symbol("p"): sympy.Rational(2, 7)}
    truth = expression.subs(point).evalf(60)
    spellings = [value.number, sympy.sympify(value.text(None)), ep.read_value(value.text(None))]
    spellings += [
        sympy.Rational(exact_value(substitute(f, {"p": mpq(2, 7)})).decimal(45))
        for f in (form, pickle.loads(pickle.dumps(form)))
    ]
    for spelling in spellings:
        assert abs(sympy.sympify(spelling).subs(point).evalf(60) / truth - 1) < 1e-40


@pytest.mark.parametrize(
    ("form", "rational"),
    [
        (exp(2) * exp(-2), 1),
        ((1 - Q * Q) / (1 - Q) - Q, 1),
        (1 / (1 - Q) - Q / (1 - Q), 1),
        (power(2, mpq(1, 2)) * power(8, mpq(1, 2)), 4),
        (1 / (1 + power(2, mpq(1, 2))) - power(2, mpq(1, 2)), -1),
        (polylog(3, mpq(1, 2)), 26),
        (polylog(1, Q) * (1 - Q) ** 2 / Q, 1),
        (kummer(1, 2, mpq(1)) - exp(1), -1),
        (exp(P) / (exp(P) + 1) + 1 / (exp(P) + 1), 1),
        (named(mpq(3**20_000, 7)) / mpq(3**20_001), mpq(1, 21)),
    ],
)
def test_a_rational_comes_out_as_a_rational(form, rational):
    number = exact_value(form).number
    assert isinstance(number, mpq) and number == rational
    assert is_zero(form - rational)


def test_a_tiny_difference_is_not_zero():
    gap = exp(mpq(1, 10**400)) - 1 - mpq(1, 10**400)
    assert sign(gap) == 1
    assert exact_value(gap).decimal(5) == "5.0000e-801"


def test_a_zero_that_cannot_be_proved_is_said_to_be_undecided():
    hidden = power(3 + 2 * power(2, mpq(1, 2)), mpq(1, 2)) - 1 - power(2, mpq(1, 2))
    with pytest.raises(UndecidedError):
        is_zero(hidden)


def test_extreme_exponents_have_digits():
    assert exact_value(3 * exp(-(10**9))).decimal(10) == "3.748602816e-434294482"


def test_depth_costs_no_recursion():
    form, truth = mpq(1), mpmath.mpf(1)
    for _ in range(3000):
        form, truth = exp(-form) / 2 + mpq(1, 3), mpmath.exp(-truth) / 2 + mpmath.mpf(1) / 3
    assert float(pickle.loads(pickle.dumps(exact_value(form)))) == pytest.approx(float(truth), rel=1e-12)


def test_long_dot_products_stay_shared_and_open_on_demand():
    row = [exp(k) for k in range(30)]
    ((product,),) = dot_products([row], [list(range(30))])
    assert len(product.terms) == 1
    assert simplified(product - sum(k * exp(k) for k in range(30))) == 0


@pytest.mark.parametrize("order", [0, 1, 7, 150, 450, 2100])
def test_polylogs_match_their_series(order):
    with mpmath.workdps(40):
        truth = mpmath.fsum(mpmath.mpf(k) ** order * (mpmath.exp(-1) / 2) ** k for k in range(1, 200 + 2 * order))
        assert abs(mpmath.mpf(exact_value(polylog(order, Q / 2)).decimal(30)) / truth - 1) < 1e-28


@pytest.mark.parametrize("shape", [None, 1, 4])
def test_summed_moments_enclose_a_long_exact_sum(shape):
    z, term, truth = mpq(1, 5), mpq(1), mpq(0)
    for k in range(1, 900):
        term *= z * (1 if shape is None else shape + k - 1) / k
        truth += term * k**60
    with ctx.workprec(100):
        ball = summed_moment(ball_of(z, 100), 60, shape)
    assert ball_of(truth, 300) in ball and ball.rel_accuracy_bits() > 80


@pytest.mark.parametrize("name", ["p", "r2", "lambda", "N", "S", "E", "I", "pi", "gamma", "beta", "rate", "E1", "x_1"])
def test_sympy_reads_every_name_as_a_symbol(name):
    assert sympy.sympify(symbol_text(name)) == sympy.Symbol(name)


def test_generators_can_be_reordered_within_one_ring():
    first, second = ring(2).gens()
    assert embedded(first + 2 * second**2, ("a", "b"), ("b", "a")) == second + 2 * first**2


def test_huge_powers_are_refused():
    for base in (mpq(3, 2), 1 + P):
        with pytest.raises(ep.LimitError):
            power(base, 10**12)


def test_a_high_degree_is_not_factored_in_full():
    value = (P**9999 - 3 * P + 1) * (2 - 2 * P) ** 300 * P**300 / 7
    constant, factors = value.factors()
    assert math.prod((factor**count for factor, count in factors), start=constant) == value
    assert sorted(count for _, count in factors) == [1, 300, 300]
