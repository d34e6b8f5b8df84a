"""The reader of PSI's language."""

import csv
import os
from pathlib import Path

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.programs.core.typing import typed
from exactprob.programs.models.psi.reading import lower_psi


def means(body, before=""):
    posterior = ep.infer(f"{before}\ndef main(){{ {body} }}", language="psi")
    return [own.mean for own in posterior.marginals.values()]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return (-2^2, 2^3^2, 7 div 2*2, -7 % 3, 2^-1, 5-3 sub 1, .5e1);", [-4, 512, 6, 2, mpq(1, 2), 1, 5]),
        ("return (1 || 0 && 0, 2==2&2, 1|2 xorb 3, 2 && 3, !0 = 1, 1 ≠ 2);", [1, 0, 1, 1, 1, 1]),
        ("x := 0; for i in (0..3] { x += i; } for i in [0..2) { x += 10; } for i in 0..2 { x *= 2; } return x;", [104]),
        ("a := [1, 2]; b := a; b[flip(1/2)] += 5; return (a[0], b[0], (a ~ b)[1..3].length);", [1, mpq(7, 2), 2]),
        ("m := array(2, array(2)); m[flip(1/2)][1] = 4; (m[0][0], m[0][1]) = (m[0][1], 9); return m[0];", [2, 9]),
        ("a := array(uniformInt(1, 3), 2:ℤ); s := 0; for i in [0..a.length) { s += a[i]; } return s;", [4]),
        ("if flip(1/4) { x := 4; } else if flip(1/2) { x := 0; } else { x := 8; } return x;", [4]),
        ("i := 7; for i in [0..2) { n := i; } return (i, n);", [7, 3]),
        ("x₁ := 1; def f(y: ℝ): ℝ ⇒ x₁ + y; x₁ = 2; return if f(1) = 3 then 5 else 6;", [5]),
        ("k := 0; while flip(1/2) { k += 1; } /* a */ /+ b /+ c +/ +/ return k coerce ℕ; // d\n", [1]),
        ("b := flip(1/2); r := 6 / b; if b { return r; } return 0;", [3]),
        ("return (max(1, 2), uniformInt(1/2, 5/2), gauss(1, 0), geometric(1/3));", [-1, mpq(3, 2), 1, 2]),
        ("x := gauss(0, 4); cobserve(gauss(x, 4), 3); return (x, chiSquared(3), gamma(2, 4));", [1.5, 3, 0.5]),
        ("return (rayleigh(2)^2, weibull(3, 1/2), uniform(2, 2), pareto(3, 2));", [4, 6, 2, 3]),
        ("return truncatedGauss(0, 1, -1, 1);", [0]),
    ],
)
def test_a_program_means_what_psi_means(body, expected):
    assert means(body, "n := 3; def max(a, b) => a - b;") == expected


def test_an_irrational_exponent_and_a_huge_length():
    assert float(means("return 0.3^0.5^0.5;")[0]) == pytest.approx(0.3**0.5**0.5, rel=1e-14)
    with pytest.raises(ep.LimitError, match="entries"):
        means("return array(10^5000).length;")


def test_the_arguments_of_main_are_data_or_parameters():
    text = "def main(p, seen){ x := flip(p); observe(x || seen[0]); return x; }"
    assert ep.infer(text, language="psi", data={"seen": [1]}).mean == sympy.Symbol("p")
    assert ep.infer(text, language="psi", data={"seen": [1]}, settings={"p": "1/3"}).mean == mpq(1, 3)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return infer(f);", "'infer' is not supported"),
        ("return Expectation(flip(1/2));", "'Expectation' is not supported"),
        ("dat D { x: ℝ; } return 0;", "'dat'"),
        ("g := f; return 0;", "functions as values"),
        ("g := (x) => x; return 0;", "functions as values"),
        ("b := flip(1/2); r := 6 / b; return r;", "divisor must not be 0"),
        ("return 1 % flip(1/2);", "divisor must not be 0"),
        ("assert(flip(9/10)); return 0;", "assertion"),
        ("return [1, 2][-1];", "index"),
        ("return [1] + [2];", "joined by ~"),
        ("return 1 sub 2;", "at least 0"),
        ("x := 1; x := 2; return x;", "defined already"),
        ("if flip(1/2) { x := 1; } return x;", "'x' is not defined"),
        ("n = 2; return n;", "defined outside"),
        ("return 1 < 2 < 3;", "do not chain"),
        ("return flip(1, 2);", "takes 1 argument"),
        ("return flp(1);", "did you mean 'flip'"),
        ("x := 1 return x;", "expected ';'"),
        ("/* return 0;", "never closed"),
    ],
)
def test_an_error_has_its_line_and_its_cause(body, cause):
    with pytest.raises(ep.InputError, match=cause) as caught:
        means(body, "n := 3; def f() => 1;")
    assert caught.value.place.line == 2


@pytest.mark.parametrize("value", ["(" * 200 + "1" + ")" * 200, "1" + " + 1" * 600], ids=["brackets", "operators"])
def test_deep_nesting_is_refused(value):
    with pytest.raises(ep.LimitError, match="deep"):
        means(f"return {value};")


def test_a_division_that_a_test_guards_later_needs_no_query():
    body = "a := uniformInt(1, 9); b := uniformInt(0, 9); done := b == 0; r := a % b; if !done { a = r; } return a;"
    assert typed(lower_psi(f"def main(){{ {body} }}")).doubtful is None


@pytest.mark.skipif("EXACTPROB_CORPUS" not in os.environ, reason="there is no corpus")
def test_the_discrete_programs_of_the_corpus_have_their_means():
    folder = Path(os.environ["EXACTPROB_CORPUS"]) / "psi"
    with open(folder / "expected.csv", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == "discrete" and row["means"]]
    for row in rows:
        found = [float(own.mean) for own in ep.infer(folder / row["file"]).marginals.values()]
        assert found == pytest.approx(list(map(float, row["means"].split())), rel=1e-12), row["file"]
