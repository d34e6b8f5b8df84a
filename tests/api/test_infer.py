import csv
import json
import math
from fractions import Fraction

import pytest
import sympy

import exactprob as ep
from tests.api.commands import run, run_process
from tests.api.test_formats import compile_latex

THINNING = "X ~ Poisson(20);\nY ~ Binomial(X, 0.1);\nobserve Y = 2;\nreturn X"
COINS = "X ~ Binomial(2, 1/2); Y ~ Binomial(X, 1/2); return X, Y"
IMPRECISE = "param p in [1/5, 9/10]; X ~ Binomial(3, p); return X"
GAMMA = "X ~ Gamma(2, 3); observe 2 ~ Poisson(X); return X"
UNSOLVED = "X := 1; while X > 0 { if 1 ~ Bernoulli(0.4) { X +~ Poisson(X); } else { X ~ Binomial(X, 0.5); } } return X"


@pytest.fixture
def infer(tmp_path):
    def infer(program, *arguments):
        (tmp_path / "program.sgcl").write_text(program)
        return run("infer", tmp_path / "program.sgcl", *arguments)

    return infer


@pytest.fixture
def answer(infer):
    return lambda *arguments: infer(*arguments, "--format", "json").json()


def rows_of(text):
    return [[cell.strip() for cell in line.split("  ") if cell] for line in text.splitlines()]


def test_the_worked_example(answer):
    document = answer(THINNING, "--gf", "--derivative", 10)
    mass = {"exact": "9565938*exp(-18)/35", "decimal": "0.0041625440565479095", "enclosure": None, "status": "exact"}
    assert document["masses"]["10"] == mass
    assert (document["derivative"]["exact"], document["mean"]["exact"]) == ("991796451840*exp(-18)", "20")
    labels = {
        "format": "exactprob-result/1",
        "mode": "exact",
        "variable": "X",
        "gf": "x**2*exp(18*x - 18)",
        "notes": [],
    }
    assert labels.items() <= document.items() and document["seconds"].keys() == {"parse", "infer"}
    assert sum(map(ep.read_value, [*document["masses"].values(), document["tail"]])) == 1


@pytest.mark.parametrize("format", ["text", "json"])
def test_the_command_loads_no_heavy_library(tmp_path, format):
    for library in ("sympy", "numpy", "networkx", "rich", "matplotlib"):
        (tmp_path / f"{library}.py").write_text("raise SystemError('this library is slow to load')")
    (tmp_path / "program.sgcl").write_text(THINNING)
    finished = run_process("infer", "program.sgcl", "--gf", "--derivative", 10, "--format", format, cwd=tmp_path)
    assert finished.status == 0 and "9565938*exp(-18)/35" in finished.out


@pytest.mark.parametrize(
    ("mode", "status", "word"),
    [("exact", "exact", "exact"), ("certified", "enclosed", "enclosed"), ("float", "float", "approximate")],
)
def test_each_mode_says_what_it_gives(infer, answer, mode, status, word):
    evidence = answer(THINNING, "--mode", mode, "--digits", 12)["evidence"]
    assert (evidence["status"], evidence["decimal"]) == (status, f"{2 * math.exp(-2):.12f}")
    assert f"Every value is {word}" in infer(THINNING, "--mode", mode).out


def test_limit_and_no_probs(answer):
    assert list(answer(THINNING, "--limit", 3)["masses"]) == ["0", "1", "2"]
    assert answer(THINNING, "--limit", 0)["tail"]["exact"] == "1"
    assert "masses" not in answer(THINNING, "--no-probs")


def test_text_folds_long_runs_unless_asked_not_to(infer):
    program = "X ~ Poisson(100); X += 10; return X"
    assert ["0 to 67", "each below 1e-6"] in rows_of(infer(program).out)
    assert ["0 to 9", "0"] in rows_of(infer("X := 10; return X").out)
    assert ["10", "3.72e-44", "exp(-100)"] in rows_of(infer(program, "--full", "--digits", 3).out)


def test_an_undefined_value(infer, answer):
    assert answer("X := 3; return X")["skewness"] is None
    assert ["skewness", "undefined"] in rows_of(infer("X := 3; return X").out)


def test_a_long_form_needs_full(answer):
    program = "X ~ Bernoulli(1/2); loop 3000 { observe 1 ~ Bernoulli(1/7); } return X"
    assert answer(program)["evidence"]["exact"] is None
    assert ep.read_value(answer(program, "--full")["evidence"]) == Fraction(1, 7) ** 3000


def test_more_questions(answer):
    questions = [
        "--moment",
        "5",
        "--central-moment",
        "3",
        "--cdf",
        "1",
        "--quantile",
        "1/2",
        "--interval",
        "0.75",
        "--event",
    ]
    document = answer("X ~ Binomial(3, 1/2); Y ~ Bernoulli(1/2); return X", *questions, "X >= Y")
    assert document["moments"]["5"]["exact"] == str(Fraction(3 + 3 * 2**5 + 3**5, 8))
    assert (document["central_moments"]["3"]["exact"], document["cdf"]["1"]["exact"]) == ("0", "1/2")
    assert (document["quantiles"], document["intervals"]) == ({"1/2": 1}, {"0.75": [0, 2]})
    assert document["probabilities"]["X >= Y"]["exact"] == "15/16"


def test_a_joint_result_and_one_of_its_variables(answer):
    document = answer(COINS)
    assert (document["masses"]["2,1"]["exact"], document["covariance"]["exact"]) == ("1/8", "1/4")
    assert document["marginals"]["Y"]["mean"]["exact"] == answer(COINS, "--variable", "Y")["mean"]["exact"] == "1/2"


def test_parameters_stay_symbols_until_set(answer):
    program = "param lambda; X ~ Poisson(lambda); return X"
    mean = answer(program)["mean"]
    assert mean["decimal"] is None and sympy.sympify(mean["exact"]) == sympy.Symbol("lambda")
    assert answer(program, "--set", "lambda=1/3")["mean"]["exact"] == "1/3"


def test_ranges_say_where_they_are_attained(infer, answer):
    ends = answer(IMPRECISE)["ranges"]["masses"]["1"]
    assert (ends["lower"]["exact"], ends["upper"]["exact"], ends["upper"]["attained"]) == ("27/1000", "4/9", True)
    assert ends["upper"]["at"]["p"]["exact"] == "1/3"
    assert "at p = 1/3" in infer(IMPRECISE).out


def test_formulas(answer):
    document = answer(THINNING, "--pmf")
    assert document["law"] == "2 + Poisson(18)"
    assert ep.read_value(document["pmf"]).subs("k", 10) == ep.read_value(document["masses"]["10"])
    assert ep.read_value(answer(GAMMA, "--density")["density"]).subs("x", 1) == sympy.exp(-4) * 4**4 / 6


def test_the_trace(answer):
    steps = [(step["line"], step["gf"]) for step in answer(THINNING, "--trace")["trace"]]
    assert steps[0] == (1, "exp(20*x - 20)") and steps[-1] == (4, "x**2*y**2*exp(18*x - 18)")


def test_default_answers_past_a_limit_are_left_out_and_requested_ones_fail(infer):
    finished = infer("X ~ Binomial(1000000, 1/3); return X", "--format", "json")
    assert finished.json()["mean"]["exact"] == "1000000/3" and "note: the masses could not be given" in finished.err
    assert infer(UNSOLVED, "--unroll", 3, "--format", "json").json()["evidence"]["status"] == "enclosed"
    assert infer(UNSOLVED, "--unroll", 3, "--gf").status == 3


def test_compare_beyond_the_range_of_a_float(infer, answer):
    program = "X ~ Poisson(2000); observe X = 0; return X"
    evidence = answer(program, "--compare")["evidence"]
    assert evidence["float"].endswith("e-869") and evidence["relative_error"] < 1e-12
    assert evidence["float"] in infer(program, "--compare").out


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
def test_compare(answer, mode):
    mass = answer(THINNING, "--compare", "--mode", mode)["masses"]["10"]
    error = abs(sympy.Rational(float(mass["float"])) * 35 * sympy.exp(18) / 9565938 - 1).evalf(30)
    assert mass["status"] != "float" and mass["relative_error"] == pytest.approx(float(error), rel=0.05, abs=0)


@pytest.mark.parametrize("suffix", ["", ":count", ":1"])
def test_data_from_a_file_whose_name_has_a_colon(answer, tmp_path, suffix):
    (file := tmp_path / "12:30.csv").write_text("count\n3\nNA\n5\n")
    program = "data counts; X ~ Gamma(1, 1); for c in counts { observe c ~ Poisson(X); } return X"
    document = answer(program, "--data", f"counts={file}{suffix}")
    assert document["mean"]["exact"] == "3" and "counts[1]" in document["notes"][0]


def test_csv_is_one_table(infer):
    rows = list(csv.DictReader(infer(THINNING, "--format", "csv", "--gf").out.splitlines()))
    exact = {(row["quantity"], row["at"]): row["value exact"] for row in rows}
    assert (exact["mass", "10"], exact["mean", ""], exact["gf", ""]) == (
        "9565938*exp(-18)/35",
        "20",
        "x**2*exp(18*x - 18)",
    )


def test_every_kind_of_report_compiles_as_latex(infer, tmp_path):
    commands = [
        (THINNING, "--gf", "--trace", "--pmf", "--compare", "--moment", 3, "--event", "X ≥ 3 && Y != 1"),
        ("param a_b; param lambda; n_1_ ~ Poisson(lambda); observe 1 ~ Binomial(n_1_, a_b); return n_1_", "--trace"),
        (COINS, "--mode", "certified"),
        (IMPRECISE,),
        (GAMMA, "--density"),
        (UNSOLVED, "--unroll", 2),
    ]
    reports = [infer(*command, "--format", "latex") for command in commands]
    assert [report.status for report in reports] == [0] * len(commands)
    compile_latex("\n".join(report.out for report in reports), tmp_path)


@pytest.mark.parametrize(
    ("program", "arguments", "status", "message"),
    [
        ("X ~ Poison(2); return X", [], 2, "program.sgcl:1:5: "),
        ("X := 1; observe X = 2; return X", [], 2, "probability 0"),
        (THINNING, ["--set", "p=1"], 2, "'p'"),
        (THINNING, ["--limit", "-1"], 2, "--limit"),
        (THINNING, ["--variable", "Z"], 2, "no variable 'Z'"),
        (THINNING, ["--quantile", "half"], 2, "not a number"),
        (THINNING, ["--data", "counts=missing.csv:a"], 2, "cannot read the file"),
        (THINNING, ["--limit", "5000", "--time-limit", "0.001"], 3, "try --mode certified or a lower --limit"),
    ],
)
def test_a_refusal_is_one_message(infer, program, arguments, status, message):
    finished = infer(program, *arguments)
    assert (finished.status, finished.out, finished.err.count("\n")) == (status, "", 1) and message in finished.err


def test_python_writes_what_the_command_writes(infer):
    posterior = ep.infer(THINNING)
    assert str(posterior) + "\n" == infer(THINNING).out
    assert posterior.to_csv(digits=5, gf=True) == infer(THINNING, "--format", "csv", "--digits", 5, "--gf").out
    assert "masses" not in json.loads(posterior.to_json(masses=False))
    assert "Note: a loop has no exact solution" in str(ep.infer(UNSOLVED, unroll=2))
