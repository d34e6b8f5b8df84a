import pickle
import re
from fractions import Fraction

import numpy
import pytest
from gmpy2 import mpq

from exactprob.exact.closed.ratios import parameter
from exactprob.programs.core import statements as s
from exactprob.programs.core.expressions import Sample, Variable, apply
from exactprob.programs.core.typing import typed
from exactprob.programs.distributions.catalogue import DISTRIBUTIONS
from exactprob.programs.language.parser import parse_program, parse_question
from exactprob.support.errors import InputError, LimitError

START = "X ~ Poisson(1); Y ~ Bernoulli(1/2);\n"
HALF = mpq(1, 2)


X, Y = Variable("X"), Variable("Y")


def draw(name, *arguments):
    return Sample(DISTRIBUTIONS[name], arguments)


def body(text, **options):
    """Without the requirements."""
    return typed(parse_program(f"{START}{text}\nreturn X", **options)).program.body[2:]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("X ~ Dirac(4/2);", s.Assign("X", 2)),
        ("X +~ Bernoulli(0.5);", s.Assign("X", apply("+", X, draw("Bernoulli", HALF)))),
        ("X ~ Binomial(3, Y);", s.Assign("X", draw("Binomial", 3, Y))),
        ("Z ~ Binomial(Z, 1 / 2);", s.Assign("Z", draw("Binomial", Variable("Z"), HALF))),
        ("X ~ Poisson(1/2 * Y);", s.Assign("X", draw("Poisson", apply("*", Y, HALF)))),
        ("X ~ Exponential(5E-1);", s.Assign("X", draw("Exponential", HALF))),
        ("X ~ Uniform(1, 7);", s.Assign("X", draw("UniformInt", 1, 6))),
        ("X ~ UniformCont(1, 7);", s.Assign("X", draw("Uniform", 1, 7))),
        ("X ~ Beta(1/2, 2^3);", s.Assign("X", draw("Beta", HALF, 8))),
        ("X += 2*X + 1;", s.Assign("X", apply("+", X, apply("*", X, 2), 1))),
        (
            "X := max(X, Y) % 3 - X // 2;",
            s.Assign("X", apply("+", apply("%", apply("max", X, Y), 3), apply("*", apply("//", X, 2), -1))),
        ),
        ("X := X > Y;", s.Assign("X", apply("<", Y, X))),
        (
            "X := 1 + (X in [1] or not Y = 0);",
            s.Assign("X", apply("+", apply("or", apply("in", X, 1), apply("not", apply("==", Y, 0))), 1)),
        ),
        ("X := [5, 7][Y];", s.Assign("X", apply("select", Y, 5, 7))),
        ("X := 0.5;", s.Assign("X", HALF)),
        ("X -= 2;", s.Assign("X", apply("max", apply("+", X, -2), 0))),
        ("fail;", s.Observe(0)),
        ("observe 3 > X;", s.Observe(apply("<", X, 3))),
        ("observe X ~ Poisson(1);", s.Observe(apply("==", draw("Poisson", 1), X))),
        ("observe 1.5 ~ Normal(X, 1);", s.ObserveValue(draw("Normal", X, 1), mpq(3, 2))),
        ("observe X ∉ [ ];", s.Observe(apply("not", apply("in", X)))),
        ("loop 0 {}", s.Repeat(0, ())),
        ("while X = Y unroll 3 { fail }", s.While(apply("==", X, Y), (s.Observe(0),), 3)),
        ("normalize X Y {}", s.Normalize(("X", "Y"), ())),
    ],
)
def test_a_statement_gives_its_node(text, expected):
    assert body(text) == (expected,)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("observe X == 1 && !(Y ≠ 0);", "observe X = 1 and (not Y != 0);"),
        ("observe not not X ≤ 1 || flip(1/4);", "observe X <= 1 or 1 ~ Bernoulli(1/4);"),
        ("observe 0 < X <= 3;", "observe X > 0 and 3 >= X;"),
        ("param p, q; X ~ Poisson(p*q);", "param p; param q; X ~ Poisson(p*q);"),
        ("observe (1 + 1) * 2 ~ Poisson(Y * 2);", "observe 4 ~ Poisson(2 * Y);"),
        ("observe X in range(1, 6, 2);", "observe X in [1, 3, 5, 5];"),
        ("if X = 1 {} else { if X = 2 {} else { fail; } };", "if X = 1 {} else if X = 2 {} else { fail; }"),
        ("if 1 > 2 { fail; } else if X = 1 {} else if true { X := 1 }", "if X = 1 {} else { X := 1; }"),
        ("#=====\nX := 1; # a; {\n#=====\n skip;", "X := 1;"),
        ("#= a\n; =# X #=#:= 1;\r\n\u00a0#====\n prose\n====#", "X := 1;"),
        ("for i in 1..3 { X += i; }", "X += 1; X += 2;"),
        ("data m = [[1, 2], [3]]; for row in m { for v in row { X += v * len(row) } }", "X += 2; X += 4; X += 3;"),
        ("data d = [0, 5]; for i in range(2) { if i > 0 and d[i - 1] = 0 { X := d[i] } }", "X := 5;"),
        ("data d = [NA, 2]; for y in d { if not missing(y) and y > 1 { X += y } }", "X += 2;"),
        ("data w = [1/4, 3/4]; X ~ Categorical(w);", "X ~ Categorical(0.25, 0.75);"),
    ],
)
def test_other_spellings_mean_the_same(written, plain):
    assert body(written) == body(plain)


WORDS = "not and or in else return for data param unroll flip true false skip missing len range NA e Poisson größe"


@pytest.mark.parametrize("word", WORDS.split())
def test_no_word_is_reserved(word):
    template = "W ~ Poisson(1); if W = 1 {} W += W; observe W in [1] or W not in [2] or 1 < W or (not W = 0); return W"
    program = parse_program(template.replace("W", word))
    assert repr(program.body).count(f"name={word!r}") == 7
    assert program.returned == (word,)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("X ~ Poison(1);", 5, "did you mean 'Poisson'"),
        ("obsrve X = 1;", 1, "did you mean 'observe'"),
        ("observe x = 1;", 9, "did you mean 'X'"),
        ("observe Z = 1; Z := 1;", 9, "read before"),
        ("X := 1 Y := 2;", 8, "expected ';'"),
        ("// note", 1, "starts with '#'"),
        ("if X = 1 {} elif X = 2 {}", 13, "'else if'"),
        ("param p, q in [0, 1];", 12, "expected ';'"),
        ("X = 1;", 3, "'X := …' to assign"),
        ("observe X = 1 and Y = 1 or X = 2;", 25, "add parentheses"),
        ("X ~ Bernoulli(1.5);", 15, "must be in [0, 1]"),
        ("X ~ Bernoulli(1/0);", 16, "divides by zero"),
        ("X ~ Geometric(0);", 15, "must be positive"),
        ("X ~ Exponential(0);", 17, "must be positive"),
        ("X ~ UniformCont(2, 1);", 20, "at least 0"),
        ("X ~ UniformDisc(2, 2);", 20, "greater than m"),
        ("X ~ Binomial(2.5, 0.5);", 14, "whole number"),
        ("X ~ Binomial(2);", 5, "takes 2 arguments"),
        ("X ~ Categorical(0.5, 0.4);", 5, "sums to 0.9"),
        ("if X = 1 {} else if Q = 1 {}", 21, "unknown variable"),
        ("else {}", 1, "does not follow"),
        ("}", 1, "closes no block"),
        ("#= never closed", 1, "no '=#' closes"),
        ("#====\nX := 1;\n#= note =#", 1, "would hide everything up to line 4"),
        ("param p; p := 1;", 10, "is a constant"),
        ("param X;", 7, "already in use"),
        ("param n; X ~ Binomial(n, 0.5);", 10, "give 'n' a value"),
        ("param p in [1, 0];", 12, "the lower first"),
        ("param p in [0, 1]; X ~ Bernoulli(2*p);", 20, "for some values of p, 2*p is not"),
        ("param p in [0, 1]; X ~ Poisson((p - 0.1)*(p - 0.2));", 20, "narrow the range"),
        ("param p in [0, 1]; X ~ Poisson(1/(3*p - 1)^2);", 20, "narrow the range"),
        ("param p; X ~ Categorical(p, p);", 10, "must sum to 1"),
        ("data d;", 6, "was not supplied"),
        ("data d = [1]; X := d[1];", 20, "past the end"),
        ("data d = [NA]; X := d[0];", 21, "d[0] is missing"),
    ],
)
def test_an_error_has_its_place_and_cause(text, column, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as caught:
        typed(parse_program(f"{START}{text}\nreturn X", "model.sgcl"))
    assert caught.value.place == ("model.sgcl", 2, column)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("X := 1;", "must end with"),
        ("X := 1; return X; X := 2;", "may follow"),
        ("loop 1 {", "never closed"),
    ],
)
def test_a_program_must_end_properly(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_program(text)


@pytest.mark.parametrize(
    "text",
    [
        "loop 4000000000 {}",
        "loop 10000 { loop 10000 {} }",
        "for i in range(10^30) {}",
        "X := 10^10^10;",
        "param p; X ~ Poisson((1 + p)^1000000);",
        "observe " + "(" * 100_000 + "X = 1;",
        "X := " + "(" * 100_000 + "1;",
        "X := " + "-" * 100_000 + "1;",
        "data d = " + "[" * 100_000 + ";",
        "loop 1 {" * 1000 + "}" * 1000,
    ],
    ids=lambda text: text[:30],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(LimitError, match="limit"):
        body(text)


def test_the_deepest_allowed_nesting_fits_in_the_stack():
    inside = "observe " + "(X = 1 or " * 49 + "X = " + "(" * 50 + "1" + ")" * 99 + ";"
    assert len(body("if X = 0 { " * 99 + inside + "}" * 99)) == 1
    assert len(body("if X = 0 { " * 99 + "X := " + "(1 + " * 99 + "1" + ")" * 99 + "}" * 99)) == 1


@pytest.mark.parametrize(("joint", "ending"), [(" else ", ""), (" else { ", "}" * 4999)])
def test_a_long_chain_adds_no_depth(joint, ending):
    (branch,) = body(joint.join(f"if X = {k} {{ Y := {k}; }}" for k in range(5000)) + ending)
    assert [guard.operands[1] for guard, _ in branch.arms] == list(range(5000))


def test_a_variable_written_only_in_a_dropped_arm_is_known():
    assert parse_program("if 0 = 1 { Z := 1; } return Z").returned == ("Z",)


def test_parameters_stay_symbols_unless_they_are_set():
    text = "param p in [1/5, 9/10]; param r; X ~ Poisson(r); Y ~ Poisson(2*r*X*(1 - p)^2); return X, Y"
    program = parse_program(text)
    assert program.parameters == (s.Parameter("p", (mpq(1, 5), mpq(9, 10))), s.Parameter("r"))
    assert program.body[-1].value == draw("Poisson", apply("*", X, 2 * parameter("r") * (1 - parameter("p")) ** 2))
    assert pickle.loads(pickle.dumps(program)) == program
    fixed = parse_program(text, settings={"p": 0.5, "r": Fraction(1, 3)})
    assert (fixed.parameters, fixed.body[-1].value) == ((), draw("Poisson", apply("*", X, mpq(1, 6))))
    with pytest.raises(InputError, match="outside its range"):
        parse_program(text, settings={"p": 1})
    with pytest.raises(InputError, match="did you mean 'r'"):
        parse_program(text, settings={"R": 1})


@pytest.mark.parametrize("declaration", ["data d;", "data d = [9];", ""])
@pytest.mark.parametrize("values", [[1, None, "3"], (1.0, "NA", 3), numpy.array([1, numpy.nan, 3])])
def test_supplied_data_skips_missing_observations(declaration, values):
    text = f"{START}{declaration} for y in d {{ observe y ~ Poisson(X) and Y = 1; }} return X"
    program = parse_program(text, data={"d": values})
    assert typed(program).program.body[2:] == body(
        "observe 1 ~ Poisson(X) and Y = 1; observe Y = 1; observe 3 ~ Poisson(X) and Y = 1;"
    )
    assert program.notes == ("skipped 1 missing observation: d[1]",)


def test_wrong_data_is_never_ignored():
    with pytest.raises(InputError, match="does not use the data 'count'; did you mean 'counts'"):
        body("data counts = [1];", data={"count": [2]})
    with pytest.raises(InputError, match="does not use the data 'Y'"):
        body("", data={"Y": [2]})
    with pytest.raises(TypeError, match=r"d\[0\]"):
        body("data d;", data={"d": [{1: 2}]})


def test_categorical_weights_that_nearly_sum_to_one_are_rescaled():
    program = parse_program("X ~ Categorical(0.3333, 0.3333, 0.3333); return X")
    assert program.body[0].value == draw("Categorical", *(mpq(1, 3),) * 3)
    assert "sum to 0.9999" in program.notes[0]


def test_repeated_observations_share_their_event():
    first, second, _, third = body("observe 2 ~ Poisson(X); observe 2 ~ Poisson(X); X += 1; observe 2 ~ Poisson(X);")
    assert first is second
    assert third.condition is first.condition
    assert third.span > first.span


def test_an_event_is_read_over_the_variables_of_a_program():
    program = parse_program(f"{START}return X")
    assert parse_question("X > 3 and Y = 0", "E", "XY", program, True) == (
        s.Assign("E", apply("and", apply("<", 3, X), apply("==", Y, 0))),
    )
    with pytest.raises(InputError, match="at character 5: unknown variable 'y'; did you mean 'Y'"):
        parse_question("X > y", "E", "XY", program, True)
