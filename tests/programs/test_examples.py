"""Each program in examples/ gives the answer that was worked out by hand."""

import math
from pathlib import Path

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep

EXAMPLES = Path(__file__).parents[2] / "examples"
k, p, r, x = sympy.symbols("k p r x")


def example(name, **options):
    return ep.infer(EXAMPLES / f"{name}.sgcl", **options)


def test_the_worked_example():
    posterior = example("thinning")
    assert posterior.mass(10) == 9565938 * sympy.exp(-18) / 35
    assert posterior.derivative(10) == 991796451840 * sympy.exp(-18)
    assert sympy.simplify(posterior.gf - x**2 * sympy.exp(18 * (x - 1))) == 0
    assert posterior.trace[0].gf.number == sympy.exp(20 * x - 20)


def test_a_law_by_name_and_a_mass_as_a_formula():
    posterior = example("thinning")
    assert str(posterior.law) == "2 + Poisson(18)"
    assert posterior.pmf(k).subs(k, 10) == posterior.mass(10)


def test_quantiles_of_the_disaster_model():
    """The 9 that were seen, plus a Poisson number that were not, whose mean depends on the branch."""
    branches = {72: 0.1 * math.exp(-8) * 8**9, 99: 0.9 * math.exp(-11) * 11**9}

    def cdf(n):
        terms = (
            w * math.exp(-mean) * (mean**j / math.factorial(j)) for mean, w in branches.items() for j in range(n - 8)
        )
        return sum(terms) / sum(branches.values())

    posterior = example("disaster")
    assert float(posterior.values.cdf(100)) == pytest.approx(cdf(100))
    low, median, high = (next(n for n in range(200) if cdf(n) >= level) for level in (0.025, 0.5, 0.975))
    assert (posterior.quantile("0.5"), posterior.interval()) == (median, (low, high))


def test_joint_masses_covariance_and_events():
    posterior = example("joint")
    assert posterior.mass(4, 6) == mpq(1, 6)
    assert posterior.covariance() == mpq(-5, 18)
    assert posterior.probability("first = second") == mpq(1, 3)


def test_data_with_missing_observations():
    def evidence(counts):
        seen = [count for count in counts if count is not None]
        return mpq(math.factorial(sum(seen)), (len(seen) + 1) ** (sum(seen) + 1) * math.prod(map(math.factorial, seen)))

    counts = [4, 5, None, 0, 1]
    posterior = example("switchpoint", data={"disasters": counts})
    assert posterior.evidence == sum(evidence(counts[:year]) * evidence(counts[year:]) for year in range(5)) / 5
    whole = example("switchpoint")
    assert whole.values.evidence.decimal(15) == "2.11762243671064e-76"
    assert whole.notes == ("skipped 2 missing observations: disasters[39], disasters[83]",)


def test_a_csv_column_and_a_mixture_of_gamma_densities():
    posterior = example("survey", data={"counts": ep.read_column(EXAMPLES / "survey.csv", "birds")})
    shape = (1 + x**4 / 24) * x**6 * sympy.exp(-4 * x)
    area = sympy.factorial(6) / 4**7 + sympy.factorial(10) / 24 / 4**11
    assert posterior.density(x).subs(x, 2).expand() == (shape / area).subs(x, 2)


def test_a_beta_prior():
    posterior = example("coin")
    assert posterior.mean == mpq(9, 14)
    assert posterior.density(mpq(1, 2)) == mpq(math.factorial(13), math.factorial(8) * math.factorial(4) * 2**12)


def test_formulas_in_parameters():
    assert sympy.expand(example("symbolic").mean - (3 + r * (1 - p))) == 0


def test_a_range_with_its_extreme_inside():
    mass = example("imprecise").ranges.mass(1)
    assert (mass.lower, mass.upper) == (mpq(27, 1000), mpq(4, 9))


def test_exact_loops():
    assert example("coupons").mean == mpq(11, 2)
    walk = example("walk", limit=4)
    assert (walk.mass(3), walk.mean, walk.nontermination) == (mpq(1, 8), sympy.oo, 0)
