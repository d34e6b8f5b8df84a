"""Walks with any step law, against the hitting-time theorem and against enumeration."""

import math
import pickle

import mpmath
import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.programs.language.parser import parse_program
from tests.programs.comparison import compare

QUEUE = "{start}; N := 0; while X > 0 {{ X +~ {law}; X -= 1; N += 1; }} {end}"


def queue(law, start="X := 1", end="return N", **options):
    return ep.infer(QUEUE.format(law=law, start=start, end=end), **options)


def test_a_busy_period_in_python_has_the_borel_law():
    posterior = ep.infer(
        "from exactprob.models import Poisson, model\n@model\n"
        "def busy_period():\n    waiting, served = 1, 0\n    while waiting > 0:\n"
        "        waiting += Poisson(0.7) - 1\n        served += 1\n    return served\n",
        language="python",
    )
    assert (posterior.evidence, posterior.mean, posterior.variance) == (1, mpq(10, 3), mpq(700, 27))
    rate = sympy.Rational(7, 10)
    for n in (1, 2, 30):
        assert posterior.mass(n) == sympy.exp(-rate * n) * (rate * n) ** (n - 1) / math.factorial(n)
    assert posterior.law is None and not posterior.notes


@pytest.mark.parametrize("height", [1, 3, 40])
def test_binomial_steps_follow_the_hitting_time_theorem(height):
    posterior, n = queue("Binomial(3, 1/4)", f"X := {height}"), height + 7
    assert posterior.mass(n) == mpq(height, n) * math.comb(3 * n, 7) * mpq(3 ** (3 * n - 7), 4 ** (3 * n))
    assert (posterior.mean, posterior.variance) == (4 * height, 36 * height)


@pytest.mark.parametrize(("start", "mean"), [("Poisson(2)", 6), ("Geometric(1/2)", 3)])
def test_a_random_start_follows_walds_identity(start, mean):
    assert queue("NegBinomial(2, 3/4)", f"X ~ {start}").mean == mean


@pytest.mark.parametrize("mode", ["exact", "certified"])
def test_a_chance_of_ending_without_a_formula_is_enclosed(mode):
    values = pickle.loads(pickle.dumps(queue("Poisson(1.5)", mode=mode, digits=60))).values
    with mpmath.workdps(80):
        ending = -mpmath.lambertw(-1.5 * mpmath.exp(-1.5)) / 1.5
        truths = ending, 1 - ending, 1 / (1 - 1.5 * ending), mpmath.exp(-1.5) / ending
        for value, truth in zip(
            (values.evidence, values.nontermination, values.mean, values.mass(1)), truths, strict=True
        ):
            assert value.status == "enclosed" and abs(mpmath.mpf(value.decimal(60)) - truth) < 1e-58


def test_a_chance_of_ending_that_solves_a_quadratic_factor_is_exact():
    posterior = queue("Binomial(3, 1/2)")
    assert (posterior.evidence, posterior.mean) == (sympy.sqrt(5) - 2, 1 + 3 * sympy.sqrt(5) / 5)


@pytest.mark.parametrize(
    ("rate", "chance"), [("1 + 1e-30", "2.0000000e-30"), ("1.000001", "1.9999973e-6"), ("200", "1.0000000")]
)
def test_the_chance_of_not_ending_at_the_extremes(rate, chance):
    assert float(queue(f"Poisson({rate})", end="return X").values.nontermination) == pytest.approx(float(chance))


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
@pytest.mark.parametrize("law", ["Poisson(1)", "Binomial(3, 1/3)"])
def test_a_critical_walk_ends_after_an_infinite_mean_time(law, mode):
    posterior = queue(law, mode=mode, limit=3)
    assert (posterior.mean, posterior.variance, posterior.skewness) == (sympy.oo, sympy.oo, None)
    assert float(posterior.evidence) == 1 and float(posterior.mass(1)) == pytest.approx(
        math.exp(-1) if law == "Poisson(1)" else 8 / 27
    )


def test_what_does_not_count_the_steps_of_a_critical_walk_has_finite_moments():
    assert queue("Poisson(1)", "Y ~ Poisson(3); X := 2", "return Y").mean == 3
    assert queue("Poisson(1)", end="observe N <= 1; return N").mean == 1


def test_a_continuous_total_over_a_busy_period():
    posterior = ep.infer("X := 1; T := 0; while X > 0 { X +~ Poisson(1/2); X -= 1; T +~ Exponential(2); } return T")
    assert (posterior.mean, posterior.variance) == (1, mpq(3, 2))


def test_a_busy_period_inside_a_loop():
    inner = "X := 1; while X > 0 { X +~ Poisson(1/2); X -= 1; N += 1; }"
    assert ep.infer(f"N := 0; Y := 1; while Y > 0 {{ {inner} Y +~ Binomial(3, 1/6); Y -= 1; }} return N").mean == 4


def test_a_walk_that_may_be_abandoned_lists_its_masses():
    steps = "X +~ Poisson(0.8); X -= 1; A ~ Bernoulli(0.1); if A = 0 { N += 1; }"
    masses = ep.infer(f"X := 1; A := 0; N := 0; while X > 0 and A = 0 {{ {steps} }} return N").values.masses
    assert len(masses) == 23 and float(masses[1]) == pytest.approx(0.9 * (0.1 + 0.9 * math.exp(-0.8)))


def test_a_formula_that_does_not_exist_is_refused():
    with pytest.raises(ep.LimitError, match="first passage"):
        queue("Poisson(0.7)").gf  # noqa: B018


@pytest.mark.parametrize(
    "text",
    [
        "X := 1; P := 0; N := 0; while X > 0 { if P = 0 { X +~ Poisson(1/4); P := 1; } X -= 1; N += 1; } return N",
        "X := 1; A := 0; N := 0; while X > 0 and A = 0 { N += 1; if flip(1/2) { X +~ Poisson(1/4); A := 1; }"
        "else if flip(1/4) { X += 1; } else { X -= 1; } } X += N; return X",
        "X := 2; while X > 0 and flip(1/2) { X +~ Poisson(1/2); X -= 1; } return X",
        "X := 1; A := 0; while X > 0 and A = 0 { X +~ Poisson(1/3); X -= 1; A ~ Bernoulli(1/2); } return X",
        "X := 1; N := 0; while X > 0 { L ~ Poisson(1/10); X += L; N += L; X -= 1; observe flip(1/2); } return N",
        QUEUE.format(start="X ~ Poisson(1/2)", law="Poisson(1/10)", end="observe 1 ~ Binomial(N, 1/2); return N"),
    ],
)
def test_walks_agree_with_enumeration(text):
    assert compare(parse_program(text), steps=2_000_000) == "exact"
