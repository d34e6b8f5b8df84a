import os
import shlex
from collections import Counter

import pytest
import sympy

import exactprob as ep
from benchmarks.oracle import interpreted
from exactprob.oracle.features import FEATURES, PROGRAM_FEATURES
from exactprob.programs.cases.features import BEYOND_GENFER
from exactprob.testing import add_cases, assert_matches, cases, check_suite, generate_suite, load_cases
from tests.api.commands import run

THINNING = "X ~ Poisson(20); Y ~ Binomial(X, 0.1); observe Y = 2; return X"


def added(folder, text, **options):
    (source := folder / "Own model.SGCL").write_text(text)
    [case] = add_cases(folder / "suite", source, **options)
    return case


def test_answers_agree_with_the_interpreter():
    for case in cases("programs", 18, seed=2, size=4):
        assert_matches(case, interpreted(case), absolute=1e-14, relative=1e-11)


def test_a_series_reaches_most_of_the_language_and_is_plain_without_expressions():
    series = cases("programs", 80)
    plain = Counter(tag for case in series if "expressions" not in case.features for tag in case.features)
    assert plain.keys() <= set(PROGRAM_FEATURES) - BEYOND_GENFER
    assert {"cancellation", "tiny-evidence"} <= plain.keys() and len(plain) > 0.7 * len(PROGRAM_FEATURES)
    assert {"remainder", "product", "negative"} <= {tag for case in series for tag in case.features} <= FEATURES


def test_a_result_that_is_no_count_lists_its_values(tmp_path):
    case = added(tmp_path, "X ~ Binomial(2, 1/2); Y := (X - 2) / 2; return Y")
    assert case.query["values"] == ["-1", "-1/2", "0"] and "expressions" in case.features
    reply = {"evidence": 1, "mean": [-1, 0], "variance": "1/8", "masses": [0.25, 0.5, 0.25], "claim": "outer"}
    assert_matches(case, reply)
    assert check_suite(tmp_path / "suite", "self-float", jobs=1).ok


def test_an_answer_without_a_closed_form_is_stored_as_an_enclosure(tmp_path):
    case = added(tmp_path, "X ~ Normal(0, 1); observe 1 ~ Bernoulli(1 / (1 + exp(-X))); return X")
    assert case.expected["mean"]["status"] == "enclosed"
    assert_matches(case, {"evidence": 0.5, "mean": 0.41324192828381406, "variance": 1 - 0.41324192828381406**2})


def test_a_users_program_gets_its_closed_forms(tmp_path):
    case = added(tmp_path, THINNING, limit=11)
    assert ep.read_value(case.expected["masses"]["10"]) == 9565938 * sympy.exp(-18) / 35
    assert case.expected["evidence"]["decimal"] == str(sympy.N(2 * sympy.exp(-2), 40))
    assert check_suite(tmp_path / "suite", "self-float", jobs=1).ok


def test_parameters_and_data_can_be_given(tmp_path):
    (tmp_path / "m.sgcl").write_text("param r; data d; R ~ Exponential(r); observe d[0] ~ Poisson(R); return R")
    (tmp_path / "d.csv").write_text("count\n3\n")
    given = "--set", "r=2", "--data", f"d={tmp_path / 'd.csv'}:count"
    assert run("oracle", "add", tmp_path / "m.sgcl", *given, "-o", tmp_path).status == 0
    assert load_cases(tmp_path)[0].expected["mean"]["exact"] == "4/3"


def test_data_and_loops_are_written_out_for_other_engines(tmp_path):
    case = added(tmp_path, "data d = [1, 3]; R ~ Exponential(1); for k in d { observe k ~ Poisson(R); } return R")
    assert "data" not in case.text and case.query["limit"] == 0
    assert_matches(case, {"evidence": "4/243", "mean": "5/3", "variance": "5/9"}, absolute=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("X ~ Bernoulli(1/2); observe X = 2; return X", "probability 0"),
        ("param p; X ~ Bernoulli(p); return X", "no parameters"),
        ("X ~ Bernoulli(1/2); Y := X; return X, Y", "one variable"),
        ("X := 1; while flip(1/2) { X := 2*X + 1; X ~ Binomial(X, 1/3); } return X", "no exact solution"),
        ("\nX ~ Poison(1); return X", "model.sgcl:2:5"),
    ],
)
def test_a_program_with_no_one_exact_answer_is_refused(tmp_path, text, message):
    (tmp_path / "model.sgcl").write_text(text)
    finished = run("oracle", "add", tmp_path / "model.sgcl", "-o", tmp_path / "suite")
    assert finished.status == 2 and message in finished.err and not (tmp_path / "suite").exists()


def test_a_failing_program_is_shrunk(tmp_path):
    added(tmp_path, "A ~ Bernoulli(0.3); X ~ Geometric(0.5); if A = 1 { X -= 1; } observe X < 5; X += A; return X")

    def ignores_decrements(case):
        return {**case.expected, "mean": -1} if "decrement" in case.features else case.expected

    [small] = check_suite(tmp_path / "suite", ignores_decrements, jobs=1).shrunk
    assert small.size <= 2 and "-=" in small.case.text and load_cases(tmp_path / "suite" / "shrunk") == [small.case]


@pytest.mark.parametrize("evidence", ["= 0.5", "∈ [0.5, 0.49999999999999994]"])
def test_genfers_layout_is_read(tmp_path, monkeypatch, evidence):
    added(tmp_path, "X ~ UniformDisc(0, 4); observe X < 2; return X", limit=1)
    lines = [
        f"Total measure:             Z {evidence}",
        "Expected value:            E = 0.5",
        "2nd raw moment:         μ'_2 = 9",
        "Variance (2nd central):    V = 0.25",
        "Unnormalized: p(0)     = 0.25",
        "Normalized:   p(0) / Z = 0.5",
        "Normalized:   p(n) / Z <= 0.5 for all n >= 1",
    ]
    (binary := tmp_path / "genfer").write_text(f"#!/bin/sh\nprintf '%s\\n' {shlex.join(lines)}\n", encoding="utf-8")
    binary.chmod(0o755)
    monkeypatch.setenv("GENFER", str(binary))
    assert check_suite(tmp_path / "suite", "genfer", jobs=1).counts == {"pass": 1}


@pytest.mark.skipif("GENFER" not in os.environ, reason="GENFER does not name Genfer's binary")
def test_genfer_reads_every_program(tmp_path):
    generate_suite(tmp_path, "programs", 30, size=4)
    report = check_suite(tmp_path, "genfer", absolute=1e-4, shrink=0)
    assert report.counts["pass"] >= 24
    assert all("taylor" in verdict.message for verdict in report.failures.values())
