"""Reference posteriors, against importance sampling of their own log densities."""

import dataclasses
import functools
import json

import numpy as np
import pytest
from scipy import stats

import exactprob as ep
from exactprob.oracle.features import POSTERIOR_FEATURES
from exactprob.oracle.generating import draw_case
from exactprob.oracle.posterior_models import FAMILIES
from exactprob.oracle.suites import Plan
from exactprob.testing import assert_matches, load_cases
from tests.api.commands import run

DRAWS = 100_000


@functools.cache
def case_of(index):
    return draw_case(Plan("posteriors", 100, size=3), index)


def weighted_draws(case):
    """The formula goes to Python itself here, with one row for each draw."""
    rng, point, logs = np.random.default_rng(0), {}, np.zeros(DRAWS)
    for name, unknown in case.query["unknowns"].items():
        marginal = case.expected["marginals"][name + "[0]" * bool(unknown["length"])]
        mean, variance = (float(marginal[part]["decimal"]) for part in ("mean", "variance"))
        shape = DRAWS, unknown["length"] or 1
        if unknown["discrete"]:
            point[name] = rng.integers(unknown["low"], unknown["high"] + 1, shape)
            continue
        law = (
            stats.t(2, mean, variance**0.5)
            if unknown["low"] is None
            else stats.halfcauchy(unknown["low"], variance**0.5)
        )
        if unknown["length"]:
            law = stats.t(5, point["mu"], point["tau"])
        point[name] = law.rvs(shape, random_state=rng)
        logs -= law.logpdf(point[name]).sum(axis=1)
    names = {**vars(np), "sum": functools.partial(np.sum, axis=1, keepdims=True)}
    with np.errstate(divide="ignore"):
        density = eval(
            case.query["log_density"], names | {k: np.array(v) for k, v in case.query["data"].items()} | point
        )
        for row in range(3):
            own = {name: x[row] if x.shape[1] > 1 else x[row, 0] for name, x in point.items()}
            assert case.log_density()(**own) == pytest.approx(density[row, 0])
    logs += density[:, 0]
    return {name: x if x.shape[1] > 1 else x[:, 0] for name, x in point.items()}, np.exp(logs - logs.max())


@pytest.mark.parametrize("index", range(len(FAMILIES)), ids=[family.__name__ for family in FAMILIES])
def test_the_log_density_and_the_proved_answers_are_of_one_posterior(index):
    samples, weights = weighted_draws(case := case_of(index))
    assert_matches(case, {"samples": samples, "weights": weights})
    assert_matches(case, case.expected)


def test_every_kind_of_trouble_is_there():
    assert {tag for index in range(len(FAMILIES)) for tag in case_of(index).features} == set(POSTERIOR_FEATURES)


def test_a_sampler_that_misses_a_mode_fails():
    samples, weights = weighted_draws(case := case_of(0))
    with pytest.raises(AssertionError, match="mean is"):
        assert_matches(case, {"samples": samples, "weights": weights * (samples["x"] > 0)})


def test_the_density_is_zero_outside_the_ranges_and_runs_no_code():
    case = case_of(7)
    assert case.log_density()(end=1.0) == -np.inf < case.log_density()(end=11.0)
    for formula in ("load(end)", "end.__class__", "__import__('os')"):
        with pytest.raises(ep.InputError):
            dataclasses.replace(case, query={**case.query, "log_density": formula}).log_density()(end=11.0)


def test_a_suite_is_written_and_checked(tmp_path):
    suite, replies = tmp_path / "suite", tmp_path / "replies"
    assert (
        run("oracle", "generate", "--kind", "posteriors", "--count", 2, "--size", 2, "-o", suite, "--jobs", 1).status
        == 0
    )
    replies.mkdir()
    for case, reply in zip(
        load_cases(suite), [{"marginals": {"x": [9, 1]}}, {"marginals": {"a": [0, 1]}}], strict=True
    ):
        (replies / case.path.name).write_text(json.dumps(reply))
    out = run("oracle", "check", suite, "--results", replies, "--jobs", 1).out
    assert "no marginal of b" in out and "mean of x" in out and "(1 missing, 1 wrong)" in out
