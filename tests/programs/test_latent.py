"""Latent counts at shared rates, summed out as likelihoods, against the same programs on series."""

import random

import pytest

import exactprob as ep
from exactprob.programs.engine import latent

PRIORS = ["Gamma(2, 1)", "Exponential(2)", "UniformCont(0, 2)", "Geometric(1/2)", "Poisson(2)"]
STEPS = [
    "N ~ Binomial(N, 3/4);",
    "N +~ Poisson(B);",
    "N +~ Poisson(1/2 * A);",
    "N +~ Poisson(1);",
    "N +~ Geometric(3/4);",
    "observe N > 0;",
    "N -= 1;",
    "M ~ Poisson(A); N += M;",
    "observe 1 ~ Poisson(N);",
    "observe 1 ~ Poisson(A);",
    "B += 1;",
    "if flip(1/2) { N += 1; }",
]


def survey(seed):
    rng = random.Random(seed)
    lines = [f"A ~ {rng.choice(PRIORS)};", rng.choice([f"B ~ {rng.choice(PRIORS)};", "B ~ Gamma(2, 1); B += A;"])]
    for _ in range(3):
        lines += ["N ~ Poisson(A);", *rng.sample(STEPS[:3] * 3 + STEPS, 2)]
        lines.append(rng.choice([f"observe {rng.randint(0, 2)} ~ Binomial(N, 1/2);"] * 3 + ["observe N = 2;"]))
    return " ".join([*lines, f"return {rng.choice('AB')};"])


def digits(text):
    values = ep.infer(text, mode="certified", digits=12, limit=2).values
    return [own.decimal(12) for own in (values.evidence, values.mean, values.variance, *values.masses.values())]


@pytest.mark.parametrize("seed", range(12))
def test_likelihoods_give_what_series_give(seed, monkeypatch):
    found = digits(survey(seed))
    monkeypatch.setattr(latent, "_MOST_WORK", 0)
    assert found == digits(survey(seed))


def test_a_long_survey_needs_no_series_in_its_rates(monkeypatch):
    monkeypatch.setattr("exactprob.exact.domains.series.MAX_SERIES_COEFFICIENTS", 100)
    site = "N ~ Poisson(A); N +~ Poisson(A); observe 3 ~ Binomial(N, 1/2);"
    posterior = ep.infer(f"A ~ Gamma(2, 1); {site * 50} return A")
    assert posterior.mean * (1 + 50) == 2 + 150
