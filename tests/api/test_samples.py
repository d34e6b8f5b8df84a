"""Judging draws: right samplers pass, wrong and broken ones fail, and every container is read alike."""

import functools
import json
import sys
from collections import namedtuple
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import exactprob as ep
from benchmarks.samplers import LAWS, SAMPLERS, fails, independent, reference_of
from exactprob.testing import assert_matches, assert_samples_match, cases, compare_samples, generate_suite, load_cases
from tests.api.commands import run

COUNT = "X ~ Poisson(20); Y ~ Binomial(X, 0.1); observe Y = 2; return X"
PAIR = "A ~ Bernoulli(0.3); B ~ Poisson(2); return A, B"
posterior = functools.cache(ep.infer)


def counts(shape=(4, 500), seed=0):
    return 2 + np.random.default_rng(seed).poisson(18, shape)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_right_samplers_pass_whatever_the_tails(sampler):
    for seed, law in enumerate(LAWS.values()):
        assert not fails(reference_of(law), *sampler(law, np.random.default_rng(seed), 8000))


@pytest.mark.parametrize("name", ["normal", "gamma(0.1)", "t(3)"])
def test_a_small_shift_and_a_small_spread_are_caught(name):
    law = LAWS[name]
    draws, _ = independent(law, np.random.default_rng(0), 20_000)
    assert fails(reference_of(law), draws + law.std() / 10, None)
    assert fails(reference_of(law), law.mean() + 0.9 * (draws - law.mean()), None)


def test_the_stated_bias_is_caught_about_nine_times_in_ten():
    post = posterior("X ~ Gamma(400, 20); return X")
    rng = np.random.default_rng(0)
    (mean, *_) = assert_samples_match(post, rng.gamma(400, 1 / 20, 2000)).results["X"].checks
    caught = [not compare_samples(post, rng.gamma(400, 1 / 20, 2000) + mean.detectable) for _ in range(30)]
    assert mean.quantity == "mean" and 0.1 < mean.detectable < 0.16 and sum(caught) >= 23


def test_weights_count():
    draws = np.random.default_rng(0).poisson(20, 5000)
    likelihoods = draws * (draws - 1) * 0.9**draws * 1e-300
    assert_samples_match(posterior(COUNT), draws, likelihoods)
    with pytest.raises(AssertionError, match="mean is"):
        assert_samples_match(posterior(COUNT), draws, np.sqrt(likelihoods) * 0.9**draws)


def changed(value, where=(1, 7)):
    draws = counts().astype(float)
    draws[where] = value
    return draws


@pytest.mark.parametrize(
    ("draws", "weights", "message"),
    [
        (changed(np.nan), None, "NaN"),
        (changed(np.inf), None, "NaN"),
        (np.ma.masked_equal(counts(), 20), None, "NaN"),
        ([*counts(500), None], None, "NaN"),
        (counts(), changed(np.nan), "weights"),
        (counts(), 0 * counts(), "weights"),
        (counts(), changed(1e6), "count as 1"),
        ([], None, "0 draws"),
        (counts(50), None, "50 draws"),
        (np.repeat(counts(40), 100), None, "count as"),
        (np.sort(counts(2000)), None, "count as"),
        (np.full(5000, 20), None, "stuck"),
        (changed(20, 2), None, "stuck|count as"),
        (changed(1), None, "impossible"),
        (changed(-3), None, "impossible"),
        (changed(20.5), None, "impossible"),
    ],
)
def test_broken_draws_never_pass(draws, weights, message):
    with pytest.raises(AssertionError, match=message):
        assert_samples_match(posterior(COUNT), draws, weights)


def test_a_constant_chain_passes_only_where_it_is_right():
    assert compare_samples(posterior("X := 3; return X"), [3] * 200)
    assert compare_samples(posterior("X ~ Bernoulli(1e-9); return X"), [False] * 200)
    assert not compare_samples(posterior("X := 3; return X"), [4] * 200)
    assert not compare_samples(posterior("X ~ Gamma(2, 1); return X"), [2.0] * 200)


def test_every_container_gives_the_same_report():
    rng = np.random.default_rng(0)
    a, b = rng.binomial(1, 0.3, 600), rng.poisson(2, 600)
    forms = [
        {"B": b.tolist(), "A": a == 1, "other": "ignored"},
        {"A": pd.Series(a, index=range(600, 0, -1)), "B": [*map(Fraction, b.tolist())]},
        {"A": a[None, :], "B": b[:, None].astype(np.float32)},
        pd.DataFrame({"B": b, "A": a}),
        [*zip(a, b, strict=True)],
        zip(a, b, strict=True),
        [{"A": x, "B": y} for x, y in zip(a, b, strict=True)],
        type("Data", (), {"posterior": {"A": a, "B": b}})(),
    ]
    assert len({str(assert_samples_match(posterior(PAIR), form)) for form in forms}) == 1


@pytest.mark.parametrize(
    ("program", "draws", "options", "message"),
    [
        (PAIR, {"A": counts(), "b": counts()}, {}, "no draws of 'B'"),
        (PAIR, counts(), {}, "last axis"),
        (COUNT, {"Y": counts()}, {}, "no draws of 'X'"),
        (COUNT, counts().T, {}, "one row for each chain"),
        (COUNT, [[1, 2], [3]], {}, "one length"),
        (COUNT, ["many"] * 200, {}, "must be numbers"),
        (COUNT, counts(), {"weights": -counts()}, "log weights"),
        (COUNT, counts(), {"weights": counts(7)}, "one weight for each"),
        (COUNT, counts(), {"false_alarm_rate": 1}, "below 1"),
        ("param p; X ~ Bernoulli(p); return X", counts(), {}, "numbers for p"),
    ],
)
def test_bad_input_is_an_error_and_no_verdict(program, draws, options, message):
    with pytest.raises(ep.InputError, match=message):
        assert_samples_match(posterior(program), draws, **options)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz_stats.base", None)
    with pytest.raises(ep.MissingExtraError, match=r"\[samples\]"):
        compare_samples(posterior(COUNT), counts())


def test_the_picture_has_a_panel_for_each_result_with_failures_first(tmp_path):
    rng = np.random.default_rng(0)
    report = compare_samples(posterior(PAIR), {"A": rng.binomial(1, 0.3, 2000), "B": rng.poisson(2.5, 2000)})
    first, second = report.plot(tmp_path / "draws.png").axes
    assert first.get_title().startswith("B: mean is") and second.get_title().startswith("A: passes")
    assert "proved, and missed" in first.get_legend_handles_labels()[1]
    assert compare_samples(posterior(COUNT), np.sort(counts())).plot().axes[0].get_xlabel() == "draw"


def test_draws_answer_a_network_case():
    for case in cases("bayes", 6, seed=1, size=4):
        chances = [float(truth.lower) for truth in case.truths().values()]
        draws = np.random.default_rng(0).choice(case.query["states"], 1000, p=chances).tolist()
        assert_matches(case, {"samples": draws})
        with pytest.raises(AssertionError, match="wrong"):
            assert_matches(case, {"samples": [*draws, "another"]})


def test_the_oracle_judges_draws(tmp_path):
    (tmp_path / "count.sgcl").write_text(COUNT)
    assert run("oracle", "add", tmp_path / "count.sgcl", "-o", tmp_path / "suite").status == 0
    generate_suite(tmp_path / "suite", "polytrees", 1, jobs=1)
    (tmp_path / "replies").mkdir()
    for case in load_cases(tmp_path / "suite"):
        (tmp_path / "replies" / case.path.name).write_text(json.dumps({"samples": counts().tolist()}))
    out = run("oracle", "check", tmp_path / "suite", "--results", tmp_path / "replies", "--jobs", 1).out
    assert "1 passed as draws" in out and "1 check in 1,000" in out and "1 passed, 1 failed (1 malformed)" in out


def python_model(*lines):
    source = "\n".join(["from exactprob.models import *", "@model", "def m():", *(f"    {line}" for line in lines)])
    return ep.infer(source, language="python", digits=8)


@pytest.mark.parametrize(
    "result",
    [
        "(Binomial(6, 0.3) - 2) / 3",
        "sqrt(Binomial(6, 0.3))",
        "'wet' if Bernoulli(0.3) else 'dry'",
        "Bernoulli(0.3), Poisson(2)",
        "{'a': Bernoulli(0.3), 'b': [Poisson(2), Poisson(5)]}",
    ],
)
def test_a_posterior_passes_its_own_draws(result):
    post = python_model(f"return {result}")
    assert_samples_match(post, post.sample(1000, seed=1))


def test_fractions_may_be_drawn_in_single_precision():
    draws = (np.random.default_rng(0).binomial(6, 0.3, 5000) - 2) / 3
    post = python_model("return (Binomial(6, 0.3) - 2) / 3")
    assert compare_samples(post, draws.astype(np.float32)) and not compare_samples(post, draws + 0.01)


@pytest.mark.parametrize(
    ("result", "draw", "checks"),
    [
        ("Normal(1, 2)", lambda rng, n: rng.normal(1, 2, n), 9),
        ("StudentT(3, 0, 1)", lambda rng, n: rng.standard_t(3, n), 8),
        ("Cauchy(0, 1)", lambda rng, n: rng.standard_cauchy(n), 7),
        ("max(Normal(0, 1), 0.1)", lambda rng, n: np.maximum(rng.normal(size=n), 0.1).astype(np.float32), 6),
    ],
)
def test_continuous_results(result, draw, checks):
    post, draws = python_model(f"return {result}"), draw(np.random.default_rng(0), 20_000)
    (judged,) = assert_samples_match(post, draws).results.values()
    assert len(judged.checks) == checks and not compare_samples(post, 0.8 * draws)


def test_an_element_is_found_in_its_array():
    post = python_model("return {'b': [Poisson(2), Poisson(5)]}")
    draws = np.random.default_rng(0).poisson([2, 5], (4, 500, 2))
    assert compare_samples(post, {"b": draws}) and not compare_samples(post, {"b": draws[..., ::-1]})


def pair_draws():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"B": rng.poisson(2, 1000), "A": rng.binomial(1, 0.3, 1000)})


@pytest.mark.parametrize(
    "contained",
    [
        lambda frame: frame.assign(posterior=0.5),
        lambda frame: frame.to_records(),
        lambda frame: list(frame.itertuples(index=False)),
        lambda frame: namedtuple("Draws", "B A")(frame.B, frame.A),
        lambda frame: {name: column.to_dict().values() for name, column in frame.items()},
    ],
)
def test_draws_that_have_names_go_by_them_and_not_by_position(contained):
    assert compare_samples(posterior(PAIR), contained(pair_draws()))


def test_pandas_weights_go_with_the_labels_of_their_draws():
    draws = pd.Series(np.random.default_rng(0).integers(0, 2, 2000))
    weights = draws.map({0: 0.7, 1: 0.3}).sort_values()
    assert compare_samples(posterior("A ~ Bernoulli(0.3); return A"), draws, weights)


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (counts() + 1j, {}, "must be real numbers"),
        (counts().astype("m8[ns]"), {}, "must be real numbers"),
        (pd.DataFrame(counts((500, 2)), columns=["X", "X"]), {}, "two parts called 'X'"),
        (counts(), {"min_effective_draws": float("nan")}, "at least 0"),
    ],
)
def test_what_could_pass_by_mistake_is_refused(samples, options, cause):
    with pytest.raises(ep.InputError, match=cause):
        compare_samples(posterior(COUNT), samples, **options)
