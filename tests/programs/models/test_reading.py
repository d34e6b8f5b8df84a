"""The forms in which a model and its data come, the core that it becomes, and its samples."""

import itertools
import json
import linecache
import math
import runpy
from fractions import Fraction

import numpy as np
import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.models import Bernoulli, Beta, Binomial, Normal, Poisson, Uniform, UniformInt, model, observe, param
from exactprob.programs.core.statements import Require, statements
from exactprob.programs.core.typing import typed
from exactprob.programs.distributions.catalogue import DISTRIBUTIONS
from exactprob.programs.reading import read_program
from exactprob.programs.reference import laws
from tests.api.commands import run
from tests.programs.models.comparison import model_of


@model
def coin(tosses=(1, 0, 1), prior=1):
    p = Beta(prior, prior)
    for toss in tosses:
        observe(Bernoulli(p), toss)
    return p


def core(text, language=None):
    return typed(read_program(text, language, None, None)).program.body


def test_arguments_come_from_the_call_the_defaults_or_data():
    assert ep.infer(coin).mean == mpq(3, 5)
    assert ep.infer(coin([1, 1])).mean == ep.infer(coin, data={"tosses": [1, 1]}).mean == mpq(3, 4)
    assert ep.infer(coin([0], prior=2), data={"tosses": [1]}).mean == mpq(3, 5)
    with pytest.raises(ep.InputError, match="did you mean 'tosses'"):
        ep.infer(coin, data={"toses": [1]})
    with pytest.raises(ep.InputError, match="only in a model"):
        Bernoulli(0.5)


def test_arrays_and_series_are_data_and_what_is_missing_is_skipped():
    pandas = pytest.importorskip("pandas")
    for tosses in (
        np.array([1, np.nan, 1], dtype=np.float32),
        np.ma.masked_equal([1, -1, 1], -1),
        pandas.Series([1, None, 1], index=[7, 8, 9], dtype="Int64"),
        pandas.Series([True, None, True], dtype="boolean"),
        iter([np.True_, None, Fraction(1)]),
    ):
        posterior = ep.infer(coin(tosses))
        assert posterior.mean == mpq(3, 4)
        assert "missing" in posterior.notes[0]

    def by_rows(frame):
        p = Uniform(0, 1)
        for row in frame.itertuples():
            observe(Binomial(row.n, p) == frame["k"][row.Index])
        return p

    assert ep.infer(model(by_rows)(pandas.DataFrame({"n": [2, 3], "k": [1, 3]}))).mean == mpq(5, 7)


def test_a_float_from_outside_is_its_decimal_and_a_long_one_is_noted():
    @model
    def flip(p):
        return Bernoulli(p)

    assert ep.infer(flip(0.1)).mean == ep.infer(flip(np.float32(0.1))).mean == mpq(1, 10)
    assert not ep.infer(flip(1e-20)).notes
    assert ep.infer(flip(1 / 3)).mean == mpq("0.3333333333333333")
    assert "0.3333333333333333" in ep.infer(flip(1 / 3)).notes[0]


def test_a_model_leaves_its_arguments_unchanged():
    def swapped(deck):
        at = UniformInt(0, 1)
        deck[0], deck[at] = deck[at], deck[0]
        return deck

    assert ep.infer(model(swapped)(deck := [1, 2])).masses == {(1, 2): mpq(1, 2), (2, 1): mpq(1, 2)}
    assert deck == [1, 2]


def test_parameters_are_symbols_settings_or_ranges():
    @model
    def twice(q=1):
        p = param("p", 0.2, 0.9)
        return Bernoulli(p) + Bernoulli(q)

    p, q = sympy.symbols("p q")
    assert sympy.expand(ep.infer(twice(1 - q)).mean) == p - q + 1
    assert ep.infer(twice(q), settings={"p": "1/2", "q": 0.25}).mean == mpq(3, 4)
    assert ep.infer(twice).ranges.mean.upper == mpq(19, 10)
    for settings, cause in (({"p": 1}, "outside its range"), ({"pp": 1}, "did you mean 'p'")):
        with pytest.raises(ep.InputError, match=cause):
            ep.infer(twice, settings=settings)


def test_results_have_names_and_keys_and_locals_can_be_asked_about():
    posterior = ep.infer(
        model_of("n = UniformInt(1, 2)\nm = 3 * n\nreturn {'n': n + 1, 'xs': [n, 0]}"), language="python"
    )
    assert posterior.variables == ("n", "xs[0]", "xs[1]")
    assert [posterior.marginal(key).mean for key in ("n", ("xs", 0), "m")] == [mpq(5, 2), mpq(3, 2), mpq(9, 2)]
    assert ep.infer(model_of("a = Bernoulli(0.5)\nreturn a, a, 2"), language="python").variables == (
        "a",
        "a'",
        "result[2]",
    )


def test_two_lambdas_on_one_line_are_told_apart():
    posterior = ep.infer(lambda: UniformInt(1, 3))
    assert [posterior.expectation(f) for f in (lambda x: x / 3, lambda x: x * x)] == [mpq(2, 3), mpq(14, 3)]


def test_a_question_without_text_is_traced():
    posterior = ep.infer("n ~ Geometric(1/2); return n")
    assert posterior.probability(eval("lambda n: n >= 5")) == mpq(1, 32)
    assert posterior.probability(eval("lambda n: 1 < n < 4 or n in (0, 7)")) == mpq(177, 256)
    assert ep.infer(lambda: UniformInt(1, 3)).expectation(eval("lambda n: max(n, 2) * 0.1 + 1 / n")) == mpq(38, 45)
    for question in ("lambda n: n * (1 / 3)", "lambda n: len(str(n))", "lambda n: isinstance(n, int)"):
        with pytest.raises(ep.InputError, match="write it as text"):
            posterior.expectation(eval(question))


def test_the_command_line_reads_a_file_its_neighbours_and_data(tmp_path):
    (tmp_path / "survey_priors.py").write_text("from exactprob.models import Beta\ndef flat(): return Beta(1, 1)\n")
    (tmp_path / "tosses.csv").write_text("day,up\n1,1\n2,NA\n3,1\n")
    text = model_of("p = flat()\nfor t in tosses: observe(Bernoulli(p), t)\nreturn p", "from survey_priors import flat")
    (path := tmp_path / "coin.py").write_text(text.replace("main()", "main(tosses)") + "other = model(lambda: 1)\n")
    assert "several models (main, other)" in run("infer", str(path)).err
    assert "needs a value for its argument 'tosses'" in run("infer", f"{path}:main").err
    finished = run("infer", f"{path}:main", "--data", f"tosses={tmp_path / 'tosses.csv'}:up", "--format", "json")
    assert ep.read_value(json.loads(finished.out)["mean"]) == mpq(3, 4)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [("def f(:\n", 1, "not valid Python"), ("x = 1\n1 / 0\n", 2, "ZeroDivisionError"), ("x = 1\n", None, "no model")],
)
def test_text_that_gives_no_model_says_why(text, line, cause):
    with pytest.raises(ep.InputError, match=cause) as caught:
        ep.infer(text, language="python")
    assert caught.value.place.line == line


def test_a_notebook_cell_is_read_and_a_function_without_text_is_refused():
    text, names = model_of("return Bernoulli(0.1)"), {}
    linecache.cache["<cell>"] = len(text), None, text.splitlines(keepends=True), "<cell>"
    exec(compile(text, "<cell>", "exec"), names)
    assert ep.infer(names["main"]).mean == mpq(1, 10)
    exec(text, names)
    with pytest.raises(ep.InputError, match="has not kept the text"):
        ep.infer(names["main"])


def test_a_file_that_has_changed_is_not_misread(tmp_path):
    (path := tmp_path / "old.py").write_text(model_of("return Bernoulli(0.1)", "def plain(): return Bernoulli(0.1)"))
    names = runpy.run_path(str(path))
    path.write_text(path.read_text().replace("0.1", "0.25"))
    assert ep.infer(names["main"]).mean == mpq(1, 10)
    with pytest.raises(ep.InputError, match="has changed"):
        ep.infer(names["plain"])


@pytest.mark.parametrize(
    "body",
    ["return " + "-" * 600 + "1", "return [0] * 10**9", "return 2 ** 10**10", "return len(str('a' * 10**10))"],
    ids=["depth", "list", "number", "text"],
)
def test_a_model_past_a_limit_is_refused(body):
    with pytest.raises(ep.LimitError):
        ep.infer(model_of(body), language="python")


def test_long_chains_and_early_exits_add_no_depth():
    chain = "\nel".join(f"if x == {k}: y = {2 * k}" for k in range(300))
    exits = "\n".join(f"if y == {2 * k}: return {k}" for k in range(300))
    assert ep.infer(model_of(f"x = UniformInt(0, 299)\n{chain}\n{exits}"), language="python").mean == mpq(299, 2)


@pytest.mark.parametrize(
    ("python", "sgcl"),
    [
        (
            "w, n = 1, 0\nwhile w > 0:\n  w += Poisson(0.7)\n  w = w - 1\n  n += 1\nreturn n",
            "w := 1; n := 0; while w > 0 { w +~ Poisson(0.7); w := w - 1; n := n + 1; } return n;",
        ),
        (
            "n = Poisson(9)\nn = Binomial(n, 0.3)\nn += Poisson(2)\nobserve(Binomial(n, 0.2) == 4)\nreturn n",
            "n ~ Poisson(9); n ~ Binomial(n, 0.3); n +~ Poisson(2); observe 4 ~ Binomial(n, 0.2); return n;",
        ),
    ],
)
def test_the_core_is_what_sgcl_would_write(python, sgcl):
    assert core(model_of(python), "python") == core(sgcl)


def test_repeated_work_is_written_once():
    @model
    def counts(ys):
        rate, x = Uniform(0, 9), 0
        for y in ys:
            observe(Poisson(rate) == y)
        for at in range(100):
            observe(Poisson(rate) == ys[at])
        for _ in range(10**6):
            x += Bernoulli(0.5)
        return x

    body = read_program(counts([1, 2, 3] * 10_000), None, None, None).body
    assert len(set(map(id, statements(body)))) < 15
    assert sum(isinstance(own, Require) for own in body) == 1


def test_the_reference_defines_every_proper_distribution():
    assert DISTRIBUTIONS.keys() - {*laws.DISCRETE, *laws.CONTINUOUS} == {"Multinomial", "Dirichlet", "Flat", "HalfFlat"}


def sample_mean(source, method="importance", count=1_500):
    samples = list(itertools.islice(ep.simulate(source, method), count))
    weights = [math.exp(own.log_weight) for own in samples]
    return sum(own.value * weight for own, weight in zip(samples, weights, strict=True)) / sum(weights)


def test_samples_weigh_densities_and_rank_them_below_masses():
    def scaled():
        mean = Normal(0, 1)
        noisy = mean + 2 * Normal(0, 0.5)
        observe(noisy, 3)
        return mean

    def grade():
        is_exact = Bernoulli(0.1)
        observe(4 if is_exact else Uniform(3.9, 4.1), 4)
        return is_exact

    def looked_at():
        x = Normal(0, 1)
        observe(x if x > 0 else -x, 1)
        return x

    assert sample_mean(scaled) == pytest.approx(1.5, abs=0.1)
    assert sample_mean(coin, "metropolis") == pytest.approx(0.6, abs=0.03)
    assert sample_mean(grade, count=200) == 1
    with pytest.raises(ep.InputError, match="nothing has used"):
        sample_mean(looked_at)
