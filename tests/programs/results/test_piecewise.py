import json
import pickle
from collections import Counter

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from benchmarks import parameter_sweep
from exactprob.models import Bernoulli, model, param
from tests.api.commands import run

HELD = "param a in [0,1]; U := 4*a*(1-a); "
STUCK = "X := 0; if flip(1/2) { X := 1; while 1 ~ Bernoulli(U) { } } return X"
JUMP = "param p in [0,1]; X ~ Bernoulli(1/2); if X = 1 { while flip(p) { } } return X"
SQUARE = "param a in [0,1]; param b in [0,1]; "
HOURS, FAILURES = (94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5), (5, 1, 5, 14, 3, 19, 1, 1, 4, 22)
S = sympy.Symbol("s")


@pytest.mark.parametrize(
    ("source", "question", "expected"),
    [
        (JUMP, "evidence", "Piecewise((1/2, Eq(p, 1)), (1, True))"),
        (JUMP.replace(" in [0,1]", ""), "evidence", "Piecewise((1/2, Eq(p, 1)), (1, True))"),
        (JUMP, "nontermination", "Piecewise((1/2, Eq(p, 1)), (0, True))"),
        (JUMP, "gf", "Piecewise((1, Eq(p, 1)), ((x + 1)/2, True))"),
        (JUMP, "kurtosis", "Piecewise((nan, Eq(p, 1)), (1, True))"),
        (HELD + STUCK, "mean", "Piecewise((0, Eq(a, 1/2)), (1/2, True))"),
        (SQUARE + "U := 1 - (a - b)**2; " + STUCK, "mean", "Piecewise((0, Eq(a, b)), (1/2, True))"),
        (SQUARE + "U := a*b; " + STUCK, "mean", "Piecewise((0, Eq(a, 1) & Eq(b, 1)), (1/2, True))"),
        (
            "param a in [0,1]; U := 1 - (2*a*a - 1)**2; " + STUCK,
            "mean",
            "Piecewise((0, Eq(a, sqrt(2)/2)), (1/2, True))",
        ),
        ("param r; U := exp(-r); " + STUCK, "mean", "Piecewise((0, Eq(r, 0)), (1/2, True))"),
        ("param p; while flip(p) { } X := 0; return X", "evidence", "Piecewise((0, Eq(p, 1)), (1, True))"),
        (
            "param p; U ~ UniformCont(0, p); observe 0 ~ Poisson(U); return U",
            "evidence",
            "Piecewise((1, Eq(p, 0)), (1/p - exp(-p)/p, True))",
        ),
        (
            "param p in [0,1]; X := 0; if flip(p) { X ~ Cauchy(0, 1); } return X",
            "mean",
            "Piecewise((0, Eq(p, 0)), (nan, True))",
        ),
        # The evidence is 0 at each of these formulas' poles.
        ("param p; X := 0; while flip(p) { X += 1; } return X", "mean", "p/(1 - p)"),
        ("param p, q; X := 0; while X = 0 { X ~ Categorical(1-p-q, p, q); } return X", "mean", "(p + 2*q)/(p + q)"),
    ],
)
def test_a_formula_has_its_exceptions_and_no_others(source, question, expected):
    value = getattr(ep.infer(source).values, question)
    assert value.text() == expected
    assert ep.read_value(value.text()) == value.number


@pytest.mark.parametrize(
    ("source", "expected", "at"),
    [
        (HELD + STUCK, "[0, 1/2]", {"a": mpq(1, 2)}),
        (
            HELD + "X ~ Bernoulli(1/2); normalize X { if X = 1 { observe 0 ~ Bernoulli(U); } } return X",
            "[0, 1/2]",
            None,
        ),
        (
            "param a in [0,1]; X ~ Bernoulli(1/2); if X = 1 { normalize { U ~ UniformCont(4*a*(1-a), 1);"
            "observe 0 ~ Bernoulli(U); } } return X",
            "[0, 1/2]",
            {"a": mpq(1, 2)},
        ),
        (SQUARE + "U := 1 - (a - b)**2; " + STUCK, "[0, 1/2]", None),
        (HELD + "observe 0 ~ Bernoulli(U); X ~ Bernoulli(U); return X", "[0, 1)", None),
        ("param p in [0,1]; X ~ Binomial(2, p); observe X > 0; Y := 1/2 - 3*X; return Y", "[-11/2, -5/2)", None),
        ("param p in [0,1]; X := 0; while flip(p) { X += 1; } Y := -X; return Y", "(-oo, 0]", None),
        (
            "param m in [-3,2]; param s in [1,2]; X ~ Normal(m, s); observe 1 ~ Normal(X, 1); return X",
            "[-1, 3/2]",
            None,
        ),
        ("param p in [0,1]; U := p; X ~ Bernoulli(4*U*(1-U)); return X", "[0, 1]", None),
    ],
)
def test_the_range_of_a_mean(source, expected, at):
    mean = ep.infer(source).ranges.mean
    assert str(mean) == expected
    assert at in (None, mean.least.at)
    for end in (mean.least, mean.greatest):
        assert end.attained is not None
        assert not end.attained or ep.infer(source, settings=end.at).mean == end.value.number


def test_the_command_line_gives_the_exceptions(tmp_path):
    (path := tmp_path / "jump.sgcl").write_text(JUMP)
    document = json.loads(run("infer", path, "--format", "json").out)
    assert ep.read_value(document["evidence"]).subs("p", 1) == sympy.Rational(1, 2)
    assert ep.read_value(document["ranges"]["mean"]["lower"]) == 0
    assert r"\begin{cases}" in ep.infer(JUMP).to_latex()


def test_equal_rates_have_their_own_formulas():
    counts = ep.infer("param a, b; X ~ Geometric(a); X +~ Geometric(b); return X")
    assert counts.pmf("k").subs({"a": mpq(1, 2), "b": mpq(1, 2), "k": 2}) == sympy.Rational(3, 16)
    times = ep.infer("param a, b; X ~ Exponential(a); X +~ Exponential(b); return X")
    assert times.density(1).subs({"a": 2, "b": 2}) == 4 * sympy.exp(-2)
    assert times.cdf(1).subs({"a": 1, "b": 1}) == 1 - 2 * sympy.exp(-1)


def test_values_that_meet_share_their_mass():
    posterior = ep.infer("param p in [0,1]; X := 0; if flip(1/2) { X := p; } return X")
    assert posterior.values.mass(0).text() == "Piecewise((1, Eq(p, 0)), (1/2, True))"
    assert str(posterior.ranges.masses[sympy.Symbol("p")]) == "[1/2, 1]"
    assert ep.infer("param p; X ~ UniformCont(0, p); return X").point_masses[0].subs("p", 0) == 1


def test_all_that_follows_from_a_jump_has_it():
    posterior = pickle.loads(pickle.dumps(ep.infer(JUMP)))
    answers = posterior.probability("X = 1"), posterior.masses[1], posterior.sd, posterior.pmf("k").subs("k", 1)
    assert [own.subs("p", 1) for own in answers] == [0] * 4
    assert posterior.trace[-1].gf.number.subs("p", 1) == 1
    assert posterior.law is None


def test_python_models_have_exceptions_too():
    @model
    def ranged():
        p = param("p", 0, 1)
        chance, x = 4 * p * (1 - p), Bernoulli(0.5)
        while x and Bernoulli(chance):
            pass
        return "in" if x else "out"

    @model
    def free():
        x = Bernoulli(0.5)
        while x and Bernoulli(S):
            pass
        return {"x": x, "y": -x}

    assert {key: str(own) for key, own in ep.infer(ranged).ranges.masses.items()} == {
        "in": "[0, 1/2]",
        "out": "[1/2, 1]",
    }
    assert ep.infer(free).marginal("y").values.mean.text() == "Piecewise((0, Eq(s, 1)), (-1/2, True))"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("param p in [0,1]; X ~ Bernoulli(2*p**300); return X", "for some values of p"),
        ("param p in [0,1]; U := p; X ~ Bernoulli(5*U*(1-U)); return X", "for some values of p"),
        ("param p; U := p; if flip(1/2) { U := 2; } X ~ Bernoulli(U); return X", "a probability must be in"),
        ("param p in [-1,1]; X := 1/p; return X", "a divisor must not be 0"),
        (SQUARE + "U := 1 - (a*a + b*b - 1)**2; " + STUCK, "may fail where"),
    ],
)
def test_what_cannot_be_right_everywhere_is_refused(source, words):
    with pytest.raises(ep.ExactProbError, match=words):
        ep.infer(source).mean  # noqa: B018


def test_a_formula_that_reads_0_over_0_on_a_circle_is_refused():
    posterior = ep.infer(SQUARE + "X ~ Exponential(1 + a*a + b*b); X +~ Exponential(2); return X")
    with pytest.raises(ep.LimitError, match="may fail where"):
        posterior.cdf(1)


def test_an_unfinished_search_claims_nothing_of_its_point():
    pumps = (f"L ~ Gamma(a, b); observe {k} ~ Poisson({t}*L);" for t, k in zip(HOURS, FAILURES, strict=True))
    best = ep.infer(f"param a in [0.1, 3]; param b in [0.1, 5]; {' '.join(pumps)} return L").ranges.evidence.greatest
    assert best.attained is None
    assert [round(float(own), 2) for own in best.at.values()] == [0.82, 1.26]


def test_random_programs_agree_with_runs_at_set_values():
    seen = Counter()
    for seed in (0, 1, 2, 3, 5, 6, 7, 9):
        try:
            seen += parameter_sweep.check(parameter_sweep.program(seed))
        except ep.ImpossibleEvidenceError:
            continue
    assert min(seen["Piecewise"], seen["exceptions inside"], seen["attained True"]) > 0


def test_a_mass_formula_holds_at_a_corner_where_it_reads_0_over_0():
    retry = "if flip(a) { X := 1; while flip(1 - a) and flip(1 - b) { X := 2; } if flip(b) { X := 0; } }"
    source = f"{SQUARE} X := 0; {retry} return X"
    corner = {sympy.Symbol(name): sympy.S.Zero for name in "ab"}
    assert ep.infer(source).pmf("k").xreplace(corner).subs("k", 0) == 1
    assert parameter_sweep.check(parameter_sweep.program(376))["Piecewise"]
