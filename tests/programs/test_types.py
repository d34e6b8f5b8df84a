import math

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.programs.cases.generator import LOOP_FREE_SWITCHES, LOOP_KINDS, random_program
from exactprob.programs.core.supports import Kind
from exactprob.programs.core.typing import typed
from exactprob.programs.language.parser import parse_program
from exactprob.programs.reference.interpreter import enumerate_program
from exactprob.support.errors import InputError, LimitError


def support(text):
    low, high, kind, *_ = typed(parse_program(f"{text}\nreturn X")).supports["X"]
    return low, None if high == math.inf else high, kind == Kind.REAL


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Y ~ UniformDisc(2, 6); X ~ Binomial(Y, 1/2); X := 2*X + Y + 1;", (3, 16, False)),
        ("X ~ Poisson(1); observe X < 9 and not X in [0, 1, 8]; X -= 1;", (1, 6, False)),
        ("X ~ Poisson(1); observe X = 2 or X = 5;", (2, 5, False)),
        ("X ~ Poisson(1); Y ~ UniformDisc(0, 4); observe X < Y;", (0, 2, False)),
        ("X ~ Poisson(1); if X > 5 { X := 2; } else if X < 2 { fail; }", (2, 5, False)),
        ("if flip(1/2) { X ~ UniformCont(2, 3); } else { X := 1; }", (1, 3, True)),
        ("X ~ Exponential(1); X ~ Bernoulli(1/2);", (0, 1, False)),
        ("param p; X ~ UniformCont(0, p); ", (0, None, True)),
        ("X := 0; while X < 100 { X += 3; }", (100, 102, False)),
        ("while flip(1/2) { if flip(1/2) { X := 7; } Y += 1; }", (0, 7, False)),
        ("while flip(1/2) { X += 1; }", (0, None, False)),
        ("loop 1000000 { X +~ Bernoulli(1/2); }", (0, 1_000_000, False)),
        ("X := 1; loop 1000000 { X := 2*X; } X ~ Bernoulli(1/2);", (0, 1, False)),
        ("A ~ UniformDisc(0, 7); X := (A - 3) * (A - 3) // 2 - abs(A - 5);", (-5, 4, False)),
        ("A ~ Poisson(1); X := min(A, 4) - A % 3;", (-2, 4, False)),
        ("X := 1; if X = 2 { Y ~ Exponential(1); observe Y = 1; }", (1, 1, False)),
        ("Y ~ Poisson(1); if Y <= 1 and 1 ~ Bernoulli(Y) { X := 1; }", (0, 1, False)),
        ("while flip(1/2) { X += 1; " * 60 + "}" * 60, (0, None, False)),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_support_is_tight(text, expected):
    assert support(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("observe C = 1;", "with probability 0"),
        ("if 1 ~ Exponential(1) {}", "continuous draw"),
        ("X ~ Bernoulli(N);", r"must be in \[0, 1\], but N can be 2"),
        ("X := 1 / (N - 3);", "a divisor must not be 0, but it can be 0"),
        ("X := [1, 2][N];", "one of 0, …, 1, but N can be 2"),
        ("X ~ Binomial(N / 2, 1/2);", "whole number, but it can be 0.5"),
        ("X := N - 1; X -= 1;", "must not be negative before it"),
        ("observe N < 2; observe N > 0; X := log(N - 1); observe false;", "must be positive"),
        ("loop 3 { observe 1 ~ Bernoulli(X) or flip(1/2); X += 1; }", "X can be 2"),
        ("while flip(1/2) { X += 1; N := 1 / (5 - X); }", "divisor"),
    ],
)
def test_a_broken_requirement_is_refused_at_its_line(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        ep.infer(f"X := 0; C ~ UniformCont(0, 2); N ~ Poisson(1);\n{text}\nreturn X")
    assert caught.value.place.line == 2


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("A ~ UniformDisc(0, 4); B := 2 * A; X := 3 / (B - 3);", 0),
        ("A ~ UniformDisc(0, 4); B := A; observe B != 0; X := 6 / A;", mpq(11, 3)),
        ("A ~ UniformDisc(0, 4); if A = 0 or 6 / A > 2 { X := 4; }", 3),
        ("A ~ UniformDisc(0, 4); if A = 0 {} else if 6 / A > 2 { X := 4; }", 2),
    ],
)
def test_a_requirement_that_no_run_breaks_is_no_error(text, mean):
    assert ep.infer(f"{text} return X").mean == mean


def test_an_error_points_at_the_occurrence_that_is_wrong():
    with pytest.raises(InputError) as caught:
        support("X := 1;\nobserve X = 1;\nX ~ Exponential(1);\nobserve X = 1;")
    assert caught.value.place.line == 4


def test_thousands_of_variables_and_arms():
    draws = "".join(f"V{k} ~ Bernoulli(1/2);" for k in range(3000))
    chain = " else ".join(f"if V{k} = 1 {{ X := {k}; W{k} := 1; }}" for k in range(3000))
    assert support(draws + chain) == (0, 2999, False)


def test_supports_contain_every_enumerated_value():
    compared = 0
    for seed in range(150):
        program = random_program(seed, 7, LOOP_FREE_SWITCHES.union(() if seed % 3 else LOOP_KINDS))
        low, high, _, is_whole, _ = typed(program).supports[program.returned[0]]
        continuous = not is_whole
        try:
            values = enumerate_program(program, cutoff=1e-6, nodes=3, steps=5000).weights
        except LimitError:
            continue
        compared += 1
        slack = 1e-12 * continuous
        assert all(low - slack <= value and value <= high + slack for value in values), program.source
        assert continuous or all(isinstance(value, int) for value in values), program.source
    assert compared > 120
