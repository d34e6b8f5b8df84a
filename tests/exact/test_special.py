"""π, log, erf, gamma and atan in closed forms, against mpmath."""

import functools
import pickle
import random

import mpmath
import pytest
import sympy
from gmpy2 import mpq, next_prime

import exactprob as ep
from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import exp, power
from exactprob.exact.closed.normal import UndecidedError, compare, is_zero, sign
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.special import PI, SQRT_PI, atan, digamma, erf, erfc, gamma, log, polygamma
from exactprob.exact.closed.values import exact_value
from exactprob.exact.extremes.calculus import derivative
from exactprob.exact.extremes.intervals import IntervalFold

P, HALF, AT = parameter("p"), mpq(1, 2), mpq(2, 7)
LONG, LONGER = next_prime(2**70), next_prime(2**80)


def random_pair(draw, depth, symbolic):
    """One positive value, as a closed form and as a function of p in mpmath."""
    if not depth:
        top, bottom = draw.randint(1, 12), draw.randint(1, 6)
        leaves = [(mpq(top, bottom), lambda p: mpmath.mpf(top) / bottom)] * 3 + [(PI, lambda p: +mpmath.pi)]
        return draw.choice(leaves + [(P, lambda p: p)] * 3 * symbolic)
    (a, x), (b, y) = random_pair(draw, depth - 1, symbolic), random_pair(draw, draw.randrange(depth), symbolic)
    k = draw.choice([-3, -1, 1, 2, 3])
    return draw.choice(
        [
            lambda: (a + b, lambda p: x(p) + y(p)),
            lambda: (a / b, lambda p: x(p) / y(p)),
            lambda: (power(a, mpq(k, 2)), lambda p: mpmath.sqrt(x(p)) ** k),
            lambda: (log(a) * log(a) + 1, lambda p: mpmath.log(x(p)) ** 2 + 1),
            lambda: (exp(log(a) * k / (1 + b)), lambda p: x(p) ** (k / (1 + y(p)))),
            lambda: (2 + erf(a - b), lambda p: 2 + mpmath.erf(x(p) - y(p))),
            lambda: (erfc(k * a / (1 + a)), lambda p: mpmath.erfc(k * x(p) / (1 + x(p)))),
            lambda: (2 + atan(a - b), lambda p: 2 + mpmath.atan(x(p) - y(p))),
            lambda: (gamma(a / (1 + a) + k + 3), lambda p: mpmath.gamma(x(p) / (1 + x(p)) + k + 3)),
            lambda: (1 + digamma(a + 2), lambda p: 1 + mpmath.digamma(x(p) + 2)),
            lambda: (polygamma(1, a), lambda p: mpmath.psi(1, x(p))),
        ]
    )()


@pytest.mark.parametrize("seed", range(90))
def test_digits_text_expression_pickle_and_substitution_have_the_value_that_mpmath_gives(seed):
    form, function = random_pair(random.Random(seed), 1 + seed % 3, symbolic=seed % 2)
    value = exact_value(form)
    spellings = [value.number, sympy.sympify(value.text(None)), ep.read_value(value.text(None))]
    spellings += [
        sympy.Rational(exact_value(substitute(own, {"p": AT})).decimal(35))
        for own in (form, pickle.loads(pickle.dumps(form)))
    ]
    with mpmath.workdps(60):
        truth = function(mpmath.mpf(2) / 7)
        for spelling in spellings:
            number = sympy.sympify(spelling).subs(sympy.Symbol("p"), sympy.Rational(2, 7)).evalf(50)
            assert abs(mpmath.mpf(number) / truth - 1) < 1e-30


@pytest.mark.parametrize("seed", range(40))
def test_derivatives_and_intervals_agree_with_mpmath(seed):
    form, function = random_pair(random.Random(seed), 1 + seed % 2, symbolic=True)
    logarithms = {}
    slope = derivative(form, "p", logarithms)
    slope = substitute(substitute(slope, {name: log(x) for name, x in logarithms.items()}), {"p": AT})
    low, high = IntervalFold({"p": (AT - mpq(1, 999), AT + mpq(1, 999))}, {}, 64)(form)
    with mpmath.workdps(30):
        at = mpmath.mpf(2) / 7
        assert float(exact_value(slope)) == pytest.approx(float(mpmath.diff(function, at)), rel=1e-12, abs=1e-20)
        assert all(float(low) <= float(function(at + step)) <= float(high) for step in (-0.001, 0, 0.001))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (log(6), log(2) + log(3)),
        (log(mpq(1009 * 1013, 4)), log(1009) + log(1013) + 2 * log(HALF)),
        (log(3 * exp(P) * SQRT_PI), log(3) + P + log(PI) / 2),
        (log(1 / (1 + exp(1))), -log(1 + exp(1))),
        (exp(log(8) / 3 + 1), 2 * exp(1)),
        (exp(P * log(2)), power(2, P)),
        (power(2 * PI, HALF) * power(2 / PI, HALF), 2),
        (gamma(HALF), SQRT_PI),
        (gamma(mpq(-3, 2)), SQRT_PI * mpq(4, 3)),
        (gamma(6), 120),
        (gamma(mpq(7, 3)) / gamma(mpq(1, 3)), mpq(4, 9)),
        (gamma(P + 2) / gamma(P), P * (P + 1)),
        (digamma(4) - digamma(1), mpq(11, 6)),
        (digamma(-HALF) - digamma(HALF), 2),
        (erf(-P) + erf(P), 0),
        (erf(-SQRT_PI) + erf(SQRT_PI), 0),
        (erf(3) + erfc(3), 1),
        (atan(3) + atan(mpq(1, 3)), PI / 2),
        (atan(-power(3, HALF)), -PI / 3),
    ],
)
def test_normal_forms_are_spelt_alike(left, right):
    assert left == right


@pytest.mark.parametrize(
    "zero",
    [
        log(LONG * LONGER) - log(LONG) - log(LONGER),
        log(LONG**5 * LONGER) - log(mpq(LONGER, LONG)) - 6 * log(LONG),
        power(LONG * LONGER, HALF) - power(LONG, HALF) * power(LONGER, HALF),
        erfc(P) + erfc(-P) - 2,
        erf(1 / (1 + power(2, HALF))) - erf(power(2, HALF) - 1),
        gamma(3 - P) - (2 - P) * gamma(2 - P),
        gamma(PI + 1) - PI * gamma(PI),
    ],
)
def test_hidden_zeros_are_proved(zero):
    assert is_zero(zero)


def test_a_true_identity_that_is_not_known_is_undecided():
    with pytest.raises(UndecidedError):
        sign(atan(HALF) + atan(mpq(1, 3)) - PI / 4)


@pytest.mark.parametrize(
    ("form", "digits"),
    [
        (1 - erf(10), "2.08848758376e-45"),
        (1 + substitute(erf(P), {"p": mpq(-1000)}), "1.86003704863e-434298"),
        (erf(mpq(1, 10**50_000)), "1.12837916710e-50000"),
        (gamma(10**9 + HALF) / gamma(10**9), "31622.7765977"),
    ],
)
def test_tails_and_extremes_have_their_digits(form, digits):
    assert exact_value(form).decimal(12) == digits


def test_constants_are_sorted_by_value():
    ordered = [erfc(30), log(2), erf(30), 1, SQRT_PI, PI, mpq(355, 113)]
    assert sorted(ordered[3:] + ordered[2::-1], key=functools.cmp_to_key(compare)) == ordered


@pytest.mark.parametrize("undefined", [lambda: log(0), lambda: log(-1), lambda: gamma(-2), lambda: digamma(0)])
def test_what_is_undefined_is_refused(undefined):
    with pytest.raises(ArithmeticError):
        undefined()


def test_text_is_read_without_multiplying_out_a_huge_power():
    assert ep.read_value("exp(1000000000000*log(3))").func is sympy.exp
    with pytest.raises(ep.InputError):
        ep.read_value("log(0)")
