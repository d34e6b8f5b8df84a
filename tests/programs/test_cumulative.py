"""Totals and curves from integrals that are written out by hand, against mpmath and against formulas."""

import math
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.closed import forms, special
from exactprob.exact.closed.balls import ball_ends
from exactprob.exact.closed.ratios import parameter
from exactprob.programs.integrals.cumulative import Curve
from exactprob.programs.integrals.numerical import Enclosures
from exactprob.programs.integrals.totals import Integral, Total

x, y, q = map(parameter, "xyq")
ZERO, ONE, HALF = mpq(0), mpq(1), mpq(1, 2)


def integral(reals, conditions, front=ONE, powers=(), gammas=(), exponent=ZERO, counts=""):
    product = SimpleNamespace(front=front, powers=dict(powers), gammas=dict(gammas), exponent=exponent)
    return Integral(tuple(reals), tuple(counts), tuple(conditions), product)


def total(*integrals):
    return Total(ZERO, integrals)


def real(value):
    return mpmath.mpf(int(value.numerator)) / int(value.denominator)


def beta(a, b):
    def powers(t):
        return {t: a - 1, 1 - t: b - 1}

    below, density = integral("x", [x, 1 - x, q - x], powers=powers(x)), integral("", [q, 1 - q], powers=powers(q))
    return Curve("q", [below], [density], [], total(integral("x", [x, 1 - x], powers=powers(x))))


def test_totals_share_a_region_and_keep_their_closed_parts():
    heavy = [total(integral("x", [x], x**k, {1 + x * x: mpq(-3, 2)})) for k in range(3)]
    poisson = integral("", [x + HALF], powers={mpq(3): x}, gammas={x + 1: -1}, counts="x")
    mass, mean, square, series = Enclosures([*heavy, Total(-forms.exp(mpq(3)) + 2, (poisson,))]).balls(60)
    assert square is None
    for ball, value in ((mass, 1), (mean, 1), (series, 2)):
        assert value in ball and ball.rel_accuracy_bits() > 54


@pytest.mark.parametrize(("a", "b"), [(mpq(438), mpq(544)), (mpq(1, 10), mpq(7, 2))])
@pytest.mark.parametrize("level", [mpq(1, 40), 1 - mpq(1, 10**9)])
def test_a_quantile_brackets_its_level(a, b, level):
    low, high = beta(a, b).quantile(level, 60)
    assert high - low < low / 2**56
    with mpmath.workdps(60):
        below, above = (mpmath.betainc(real(a), real(b), 0, real(end), regularized=True) for end in (low, high))
        assert below < real(level) <= above


@pytest.mark.parametrize("has_density", [True, False])
def test_a_closed_cdf_far_from_the_first_guess(has_density):
    z = (q + 1000) * 1000
    below = integral("", [], powers={special.erfc(-z): 1, special.SQRT_PI: 1})
    density = [integral("", [], mpq(2000), exponent=-z * z)] if has_density else None
    curve = Curve("q", [below], density, [], Total(2 * special.SQRT_PI))
    low, high = curve.quantile(HALF, 60)
    assert low < -1000 <= high and high - low < 1e-14
    assert curve.inverse([0.975])[0] == pytest.approx(-1000 + 1.959964 / 1000 / math.sqrt(2), abs=1e-8)
    assert curve.heights([-1000.0]) == pytest.approx([1000 / math.sqrt(math.pi)], rel=1e-4)


def test_point_masses_gaps_and_edges():
    """A third each: uniform on (0, 1), the point 1/2, and uniform on (2, 3)."""
    pieces = [([q, 1 - q], q), ([q - 1, 2 - q], ONE), ([q - 2, 3 - q], q - 1), ([q - 3], mpq(2))]
    curve = Curve("q", [integral("", *piece) for piece in pieces], None, [(HALF, Total(ONE))], Total(mpq(3)))
    for point, value in ((HALF, HALF), (ONE, mpq(2, 3)), (mpq(5), ONE)):
        low, high = ball_ends(curve.cdf(point, 60))
        assert low <= value <= high < low + mpq(1e-17)
    assert curve.quantile(mpq(2, 5), 60) == HALF
    low, high = curve.quantile(mpq(5, 6), 60)
    assert low < mpq(5, 2) <= high < low + mpq(1e-17)
    low, high = curve.quantile(mpq(2, 3), 60)
    assert low < 1 <= high
    assert curve.inverse([0.1, 0.3, 0.6, 0.9]) == pytest.approx([0.3, 0.5, 0.8, 2.7], abs=1e-6)
    assert curve.heights([0.2, 1.5, 2.5]) == pytest.approx([1 / 3, 0, 1 / 3], abs=1e-6)


def test_the_table_follows_singular_ends():
    levels = np.linspace(0.001, 0.999, 50)
    points = beta(HALF, HALF).inverse(levels)
    assert np.arcsin(np.sqrt(points)) * 2 / math.pi == pytest.approx(levels, abs=1e-6)


def test_one_of_two_remaining_variables():
    """exp(−x·(1 + y) − y)·(1 + y) has the marginal exp(−y)."""

    def joint(reals, v, *conditions):
        return integral(reals, [x, v, *conditions], 1 + v, exponent=-x * (1 + v) - v)

    curve = Curve("q", [joint("xy", y, q - y)], [joint("x", q)], [], total(joint("xy", y)))
    low, high = curve.quantile(HALF, 36)
    assert low < math.log(2) < high < low + 1e-10
    assert curve.inverse([0.5, 0.99]) == pytest.approx([math.log(2), math.log(100)], abs=1e-4)


def posterior(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return ep.infer(f"from exactprob.models import *\n@model\ndef case():\n{body}", language="python")


@pytest.mark.parametrize(
    ("result", "mode"),
    [
        ("Beta(438, 544)", mpq(437, 980)),
        ("Exponential(2) - 1", -1),
        ("Gamma(0.5, 1) + 3", 3),
        ("Uniform(0, 1) + Uniform(0, 1)", 1),
        ("Normal(5000, 0.001) if Bernoulli(0.01) else Normal(0, 1)", 5000),
    ],
)
def test_the_mode_of_a_density(result, mode):
    found = posterior(f"return {result}").most_probable
    assert found.lower - mpq(1e-30) <= mode <= found.upper + mpq(1e-30) and found.upper - found.lower < 1e-15


def test_a_point_mass_is_the_mode_and_a_plateau_is_enclosed_whole():
    assert posterior("return max(Normal(0, 1), -2)").most_probable == -2
    found = posterior("return Uniform(1, 3)").most_probable
    assert found.lower <= 1 and found.upper >= 3


def test_a_joint_sample_has_the_posterior_moments():
    found = posterior(
        "n, p = Poisson(9), Beta(0.5, 2)",
        "observe(Binomial(n, p) == 3)",
        "return n, p * n, 'low' if p < 0.3 else 'high'",
    )
    counts, means, sides = zip(*found.sample(1000, 1), strict=True)
    assert {type(n) for n in counts} == {int} and min(counts) == 3
    assert all((mean < 0.3 * n) == (side == "low") for n, mean, side in zip(counts, means, sides, strict=True))
    for key, draws in enumerate((counts, means)):
        assert np.mean(draws) == pytest.approx(float(found.marginal(key).mean), abs=4 * np.std(draws) / 1000**0.5)
    assert found.sample(5, 2) == found.sample(5, 2)


def test_an_evidence_too_small_to_write_leaves_the_posterior():
    found = posterior("x = Beta(2.5, 1.5)", "observe(Normal(x * x, 0.001), 9.3)", "return x")
    assert found.evidence.lower == 0 < found.evidence.upper < 1e-300
    assert 0.999999 < found.mean.lower < found.mean.upper < 1
