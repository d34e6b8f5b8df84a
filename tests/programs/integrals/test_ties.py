"""A count can put a measurement exactly on a kink or an end, or make a range a point."""

import math

import pytest

import exactprob as ep

HEAD = "from exactprob.models import *\n@model\ndef ties():\n    n = {}\n    "
# A count that is listed has a row for each value, and so meets no tie between symbols.
LISTED = "Categorical([2 ** -(k + 1) for k in range(30)] + [2 ** -30])"


def inferred(count, text):
    return ep.infer(HEAD.format(count) + text, language="python")


@pytest.mark.parametrize(
    "text",
    [
        "observe(Laplace(n, 1), 2); return n",
        "observe(Laplace(2, 1), n); return n",
        "x = Laplace(n, 1); observe(x, 2); return n",
        "x = Exponential(1); observe(x + n, 2); return x",
        "x = Exponential(1); observe(n - x, 2); return x",
        "x = Gamma(2, 1); observe(x + n, 2); return x",
        "x = Uniform(0, 1); observe(x + n, 2); return x",
        "x = Uniform(n, n + 1); observe(x, 2); return n",
        "x = Laplace(0, 1); y = x < 0; observe(x + n, 2); return y",
        "x = Laplace(0, 1); y = x <= 0; observe(x + n, 2); return y",
        "return Uniform(0, n) + Normal(0, 1)",
        "return Uniform(0, n * Uniform(0, 1))",
        "observe(Uniform(0, n), 0); return n",
        "return n * Uniform(0, 1) < 1",
        "x = Uniform(0, 1); return n * x * x + x < 0.5",
        "return n * exp(Uniform(0, 1)) < 2",
        "return n * log(Uniform(1, 3)) < 1",
        "x = Uniform(0, 1); observe(n * x + n, 0); return x",
    ],
)
def test_an_unbounded_count_agrees_with_a_listed_one(text):
    found, expected = inferred("Geometric(0.5)", text), inferred(LISTED, text)
    assert float(found.evidence) == pytest.approx(float(expected.evidence), abs=1e-7)
    assert float(found.mean) == pytest.approx(float(expected.mean), abs=1e-7)


def test_a_kink_counts_once():
    expected = sum(math.exp(-1 - abs(n - 2)) / math.factorial(n) / 2 for n in range(30))
    assert float(inferred("Poisson(1)", "observe(Laplace(n, 1), 2); return n").evidence) == pytest.approx(expected)


def test_text_beside_continuous_values_has_no_moments():
    posterior = inferred("0", "return 'a' if Normal(0, 1) + Normal(0, 1) > 0 else 'b'")
    assert (posterior.mean, posterior.kurtosis, posterior.mass("a")) == (None, None, 0.5)


@pytest.mark.parametrize(
    ("event", "chance"),
    [
        ("n * x + m * y == 0", 0.25),
        ("n * x + m * exp(y) > 0", 0.75),
        ("n * exp(x) + m * exp(y) == 0", 0.25),
        ("n * x + m >= 0", 1),
        ("n * x + m > 0", 0.75),
    ],
)
def test_counts_that_are_all_0_make_a_continuous_value_0(event, chance):
    posterior = inferred("Geometric(0.5)", f"m, x, y = Geometric(0.5), Uniform(0, 1), Uniform(0, 1); return {event}")
    assert (float(posterior.evidence), float(posterior.mean)) == pytest.approx((1, chance))


def test_a_curved_tie_of_counts_is_not_overlooked():
    with pytest.raises(ep.LimitError, match="linear terms"):
        inferred("Geometric(0.5)", "m = Geometric(0.5); return Normal(n * n + m * m > 0, 1)")
