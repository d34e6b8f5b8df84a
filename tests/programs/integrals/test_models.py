"""Continuous models whose answers are known."""

import math
import pickle

import mpmath
import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep

IMPORTS = "from exactprob.models import *\n@model\ndef m():\n"


def infer(body, **options):
    return ep.infer(IMPORTS + "".join(f"    {line}\n" for line in body.split("\n")), language="python", **options)


def same(number, text):
    return abs(sympy.N(sympy.sympify(number) - sympy.sympify(text), 40)) < 1e-30


MEANS = {
    # Pieces, and which limit binds.
    "u, v = Uniform(0, 1), Uniform(0, 1)\na, b = min(u, v), max(u, v)\nreturn max(a, b - a, 1 - b)": "11/18",
    "return sorted([Uniform(0, 1) for _ in range(5)])[1]": "1/3",
    "return max(Exponential(1) for _ in range(6))": "49/20",
    "return sum(Uniform(0, 1) for _ in range(9)) < 2": "(2**9 - 9)/factorial(9)",
    "return abs(Laplace(1, 2) - 1)": "2",
    "return floor(Uniform(0, 3.5))": "9/7",
    "return Uniform(0, 5) % 2": "9/10",
    "return floor(Exponential(1))": "1/(E - 1)",
    # Curved borders.
    "a, b = Uniform(-1, 1), Uniform(-1, 1)\nreturn a**2 >= 4 * b": "13/24",
    "return Uniform(0, 1)**2 + Uniform(0, 1)**2 < 1": "pi/4",
    "return Uniform(0, 1) * Uniform(0, 1) < 0.5": "(1 + log(2))/2",
    "return 1 / (1 + exp(-Normal(0, 1))) < 0.75": "(1 + erf(log(3)/sqrt(2)))/2",
    "x = Normal(0, 1)\nreturn sqrt(x**2) == abs(x)": "1",
    "a, b = Uniform(0, 1) - Uniform(0, 1), Uniform(0, 1) - Uniform(0, 1)\nreturn sqrt(a**2 + b**2)": (
        "(2 + sqrt(2) + 5*asinh(1))/15"
    ),
    # Kernels.
    "a, b = Beta(8, 14), Beta(13, 9)\nreturn b > a": "883856633/941010270",
    "p = Dirichlet([4, 3, 2])\nreturn p[0] > p[1]": "21/32",
    "p = Dirichlet([1] * 25)\nobserve(Categorical(p) == 20)\nreturn p[20]": "1/13",
    "r = Gamma(2, 1)\nobserve(Exponential(r), 4.1)\nobserve(Exponential(r) > 3)\nreturn r": "10/27",
    "top = Pareto(1, 1)\nfor y in [3, 7.5, 4]:\n    observe(Uniform(0, top), y)\nreturn top": "10",
    "return log(Gamma(3, 2))": "3/2 - EulerGamma - log(2)",
    "return 2 ** Uniform(0, 1)": "1/log(2)",
    "return LogNormal(1, 2)": "exp(3)",
    "return Cauchy(0, 1) < 1": "3/4",
    "return StudentT(2.5, 1, 2)**2": "21",
    "return sum(Pareto(2.5, 1) for _ in range(30))": "50",
    "r = HalfNormal(1)\nreturn Poisson(r * r)": "1",
    # Gaussians.
    "a, b = Normal(25, 8), Normal(25, 8)\nobserve(Normal(a, 4) > Normal(b, 4))\nreturn a": "25 + 16/sqrt(5*pi)",
    "return max(Normal(0, 1), Normal(0, 1), Normal(0, 1))": "3/(2*sqrt(pi))",
    "x = Normal(0, 2)\nfor y in [1.2, 1.9, 3.4]:\n    x = Normal(x + 1, 0.5)\n    observe(Normal(x, 1), y)\nreturn x": (
        "6489/2035"
    ),
    "x = Normal(log(2), exp(-1))\nobserve(Normal(x, 1), 1)\nreturn x": "(exp(2)*log(2) + 1)/(exp(2) + 1)",
    "t = Gamma(2, 1)\nm = Normal(0, t**-0.5)\nfor y in [1, 2]:\n    observe(Normal(m, t**-0.5), y)\nreturn t": "3/2",
    "m, s = Flat(), HalfFlat()\nfor y in [1, 2, 3, 4, 5, 6]:\n    observe(Normal(m, s), y)\nreturn s * s": "35/4",
    # Measurements.
    "x = Uniform(0, 1)\nobserve(Uniform(x, 2 * x), 2 / 3)\nreturn x": "1/(3*log(2))",
    "x, y = Uniform(0, 1), Uniform(0, 1)\nobserve(y / x, 2)\nreturn x": "1/3",
    "top = 4 if Bernoulli(0.5) else 10\nx = Uniform(0, top)\nobserve(x, 4)\nreturn top + 0 * x": "40/7",
    "x = Uniform(0, 2)\nlow = x < 1\nobserve(x, 1)\nreturn low": "0",
    "x = Uniform(0, 2)\nlow = x <= 1\nobserve(x, 1)\nreturn low": "1",
    "b = Bernoulli(0.5)\nx = Uniform(0, 2) if b else Uniform(0, 1) + Uniform(0, 1)\nobserve(x, 1)\nreturn b": "1/3",
    "b = Bernoulli(0.5)\nobserve(Laplace(1, 1) if b else Uniform(0, 2), 1)\nreturn b": "1/2",
    "b = Bernoulli(0.5)\nobserve(2 * Uniform(0, 1) if b else Uniform(0, 1), 0.5)\nreturn b": "1/3",
    # Loops and nested models.
    "x = y = 1\nwhile x * x + y * y >= 1:\n    x, y = Uniform(0, 1), Uniform(0, 1)\nreturn x": "4/(3*pi)",
    "s = n = 0\nwhile s < 3:\n    s += Uniform(1, 2)\n    n += 1\nreturn n": "5/2",
    "n, x = 0, Uniform(0, 200)\nwhile n < x:\n    n += 1\nreturn n": "201/2",
    "n = Poisson(Normal(0, 1)**2)\nobserve(n < 2)\nreturn Hypergeometric(n + 2, 1, 1)": "11/24",
    "n = 0\nwhile Uniform(0, 3) < 1:\n    n += 1\nreturn n": "1/2",
    "def f(a):\n    x = Uniform(0, 1)\n    observe(x < a)\n    return x\nreturn nested(f, Uniform(0, 1))": "1/4",
    # Many latent values, drawn before any is observed.
    "p = Beta(1, 1)\nfor z in [Bernoulli(p) for _ in range(40)]:\n    observe(Normal(z, 1), 0.5)\nreturn p": "1/2",
}


@pytest.mark.parametrize("body", MEANS)
def test_a_closed_mean(body):
    posterior = infer(body)
    assert posterior.values.mean.status == "exact"
    assert same(posterior.mean, MEANS[body])


@pytest.mark.parametrize(
    ("value", "mean", "variance"),
    [
        ("Cauchy(0, 1)", None, None),
        ("Normal(0, HalfCauchy(1))", None, None),
        ("Normal(0, 1) / Normal(0, 1)", None, None),
        ("-HalfCauchy(1)", -sympy.oo, None),
        ("1 / Uniform(0, 1)", sympy.oo, None),
        ("exp(Exponential(Uniform(0.5, 3)))", sympy.oo, None),
        ("Pareto(1.5, 1) + Pareto(3, 1)", mpq(9, 2), sympy.oo),
        ("StudentT(2, 0, 1)", 0, sympy.oo),
        ("max(min(Cauchy(0, 1), 1), -1)", 0, 2 / sympy.pi),
    ],
)
def test_a_moment_that_does_not_exist_is_no_number(value, mean, variance):
    posterior = infer(f"return {value}")
    assert (posterior.mean, posterior.variance) == (mean, variance)


def test_a_point_mass_outranks_a_density():
    posterior = infer("b = Bernoulli(0.5)\nobserve(4 if b else Uniform(0, 10), 4)\nreturn b")
    assert (posterior.mean, posterior.evidence, posterior.values.densities) == (1, mpq(1, 2), 0)
    assert any("outranked" in note for note in posterior.notes)


def test_the_evidence_of_a_measurement_is_a_density_and_that_of_a_flat_prior_is_undefined():
    posterior = infer("x = Normal(0, 3)\nobserve(Normal(x, 4), 0)\nreturn x")
    assert posterior.values.densities == 1
    assert same(posterior.evidence, "1/(5*sqrt(2*pi))")
    assert infer("x = Flat()\nobserve(Normal(x, 4), 0)\nreturn x").evidence is None


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("x = Normal(0, 1)\nobserve(max(x, 0) == 1)\nreturn x", ep.InputError, r"observe\(x, value\)"),
        ("x = Uniform(0, 1)\nobserve(x, 2)\nreturn x", ep.ImpossibleEvidenceError, "probability 0"),
        ("return Normal(Flat(), 1)", ep.InputError, "does not integrate"),
        ("s = HalfFlat()\nobserve(Normal(0, s), 1)\nreturn s", ep.InputError, "does not integrate"),
        ("p = Beta(1, 1)\nobserve(Beta(0.5, 2), 0)\nreturn p", ep.InputError, "infinite"),
        ("return Normal(0, Normal(1, 1))", ep.InputError, "must be positive"),
        ("return Uniform(0, 1) < param('a', 0, 2)", ep.InputError, "give 'a' a value"),
        (
            "m = Normal(0, 1)\nfor y in range(5):\n    t = Normal(m, 1)\n    observe(Poisson(exp(t)) == y)\nreturn m",
            ep.LimitError,
            "5 variables have no closed form",
        ),
    ],
)
def test_a_refusal_names_its_cause(body, error, message):
    with pytest.raises(error, match=message):
        _ = infer(body).mean


def test_parameters_whose_signs_are_known():
    m, s, a = sympy.symbols("m s a")
    mean = infer("x = Normal(param('m'), param('s'))\nobserve(Normal(x, 1), 2)\nreturn x").mean
    assert sympy.simplify(mean - (m + 2 * s**2) / (1 + s**2)) == 0
    assert infer("x = Uniform(0, 1)\nobserve(x < param('a', 0.1, 1))\nreturn x").mean == a / 2


def test_every_mode_gives_the_same_digits():
    body = "x = Normal(0, 1)\nobserve(x > 40)\nreturn x"
    exact, enclosed, rounded = (infer(body, mode=mode).values.mean for mode in ("exact", "certified", "float"))
    assert (exact.status, enclosed.status, rounded.status) == ("exact", "enclosed", "float")
    assert exact.decimal(13) == enclosed.decimal(13) == rounded.decimal(13) == "40.02496884721"


def test_a_loop_without_a_bound_is_enclosed():
    posterior = infer("s = n = 0\nwhile s < 1:\n    s += Uniform(0, 1)\n    n += 1\nreturn n", unroll=20)
    assert mpq(1, 3) in posterior.mass(3)
    assert float(posterior.mass(3)) == pytest.approx(1 / 3, rel=1e-15)
    assert sympy.E in posterior.mean


def test_an_unbounded_count_has_masses_and_quantiles():
    posterior = infer("return Poisson(Normal(0, 1)**2)")
    assert same(posterior.mass(1), "3**(-3/2)")
    assert (posterior.quantile("1/2"), posterior.quantile("0.9"), posterior.most_probable) == (0, 3, 0)
    assert list(infer("return -floor(Exponential(1))", limit=3).masses) == [-2, -1, 0]


def test_ten_gaussians_under_one_logistic_leave_one_variable():
    many = infer("xs = [Normal(0, 1) for _ in range(9)]\nobserve(Bernoulli(1 / (1 + exp(-sum(xs)))))\nreturn xs[0]")
    one = infer("s = Normal(0, 3)\nobserve(Bernoulli(1 / (1 + exp(-s))))\nreturn s / 9")
    assert many.values.mean.decimal(12) == one.values.mean.decimal(12)


def test_densities_come_as_formulas_or_as_numbers():
    x = sympy.Symbol("x")
    product = infer("return Uniform(0, 1) * Uniform(0, 1)")
    assert product.density(x).subs(x, mpq(1, 2)) == sympy.log(2)
    assert pickle.loads(pickle.dumps(product)).density(x) == product.density(x)
    clipped = infer("return max(Normal(0, 1), 0)")
    assert clipped.point_masses == {0: mpq(1, 2)}
    assert same(clipped.density(1), "exp(-1/2)/sqrt(2*pi)")
    assert clipped.cdf(0) == mpq(1, 2)
    unnamed = infer("return Cauchy(0, 1) + Normal(0, 1)")
    assert float(unnamed.density(0)) == pytest.approx(math.exp(0.5) * math.erfc(0.5**0.5) / math.sqrt(2 * math.pi))
    with pytest.raises(ep.InputError, match="no formula is known"):
        unnamed.density(x)


def test_a_named_law_has_its_interval():
    low, high = ep.infer("P ~ Beta(1, 1); observe 437 ~ Binomial(980, P); return P").interval("0.95")
    shares = [float(mpmath.betainc(438, 544, 0, float(own), regularized=True)) for own in (low, high)]
    assert shares == pytest.approx([0.025, 0.975], rel=1e-11)


def test_a_density_after_a_chain_of_counts_comes_from_the_generating_function():
    steps = "N ~ Binomial(N, 1/2); N +~ Poisson(L); observe 2 ~ Binomial(N, 1/2);" * 5
    posterior = ep.infer(f"L ~ Exponential(1); N := 0; {steps} return L")
    x = sympy.Symbol("x")
    mean = sympy.integrate(sympy.expand(x * posterior.density(x).args[0][0]), (x, 0, sympy.oo))
    assert mean == posterior.mean
    assert float(posterior.cdf(float(posterior.quantile("0.3")))) == pytest.approx(0.3)
