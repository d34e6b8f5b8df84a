"""Loops beyond the standard examples, against closed forms and against enumeration."""

import math

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.programs.language.parser import parse_program
from tests.programs.comparison import compare

x, p = sympy.symbols("x p")
WALK = "X := 1; N := 0; while X > 0 {{ if flip({}) {{ X -= 1; }} else {{ X += 1; }} N += 1; }} return N"

SOLVABLE = {
    "rejection sampling": "X ~ Poisson(2); while X < 2 { X ~ Poisson(2); } return X",
    "Poisson steps": "X ~ Poisson(1); Y := 0; while X > 0 { X -= 1; Y +~ Poisson(1/2); } return Y",
    "steps of 1 or 2 from a Poisson start": (
        "X ~ Poisson(3); N := 0; while X > 0 { if flip(1/3) { X -= 1; } else { X -= 2; } N += 1; } return N"
    ),
    "steps of 1 to 3 from a geometric start": (
        "X ~ Geometric(1/2); N := 0; while X > 0 { if flip(1/3) { X -= 1; } else { X -= 3; } N += 1; } return N"
    ),
    "an early exit that keeps the counter": "X ~ Poisson(2); while X > 0 and flip(1/3) { X -= 1; } return X",
    "a pole that meets the point": (
        "X ~ Poisson(2); while X > 0 and flip(1/2) { X -= 1; } Y ~ Binomial(X, 1/2); return Y"
    ),
    "a walk that is stopped, and returned": (
        "X ~ Poisson(1); while X > 0 and flip(1/4) { if flip(1/3) { X += 1; } else { X -= 1; } } return X"
    ),
    "a walk that is stopped by a flag, and returned with its time": (
        "X := 3; C := 0; while X > 0 and C = 0 { if flip(1/3) { X += 1; } else { X -= 1; }"
        "C ~ Bernoulli(3/4); N += 1; } return X, N"
    ),
    "a walk with an early exit": (
        "X := 2; N := 0; while X > 0 and flip(3/4) { if flip(1/3) { X += 1; } else { X -= 1; } N += 1; } return N"
    ),
    "a walk with observations": (
        "X := 2; N := 0; while X > 0 { if flip(1/2) { X += 1; observe flip(1/4); } else { X -= 1; } N += 1; } return N"
    ),
    "a counter with a threshold": "C := 0; while C < 4 or flip(1/3) { C +~ Geometric(2/3); } return C",
    "a correlated start": "X ~ Poisson(2); Y ~ Binomial(X, 1/2); while X > 1 { X -= 1; Y +~ Bernoulli(1/3); } return Y",
    "a count up to a Poisson bound": (
        "N ~ Poisson(2); I := 0; S := 0; while I < N { S +~ Bernoulli(1/3); I += 1; } observe S < 2; return N"
    ),
    "a count up in uneven steps, with a threshold": (
        "N ~ Geometric(1/2); I := 1; while N >= I and flip(3/4) { if flip(1/2) { I += 2; } observe I < 6; } return I"
    ),
    "a queue whose poles meet in every round": (
        "loop 3 { X +~ Poisson(1/2); while X > 0 and flip(2/3) { X -= 1; } } return X"
    ),
    "gambler's ruin": "X := 2; while X > 0 and X < 5 { if flip(1/3) { X += 1; } else { X -= 1; } } return X",
    "a bounded loop that reads a wide variable": (
        "X ~ Poisson(2); I := 0; while I < 12 { X ~ Binomial(X, 3/4); X +~ Bernoulli(1/2); I += 1; } return X"
    ),
}


@pytest.mark.parametrize("name", SOLVABLE)
def test_solvable_loops_are_exact_and_agree_with_enumeration(name):
    assert ep.infer(SOLVABLE[name]).values.evidence.status == "exact"
    if "bounded" not in name:
        assert compare(parse_program(SOLVABLE[name]), steps=2_000_000) == "exact"


def test_a_continuous_total():
    posterior = ep.infer("T := 0; while flip(1/2) { T +~ Exponential(2); } return T")
    assert (posterior.mean, posterior.variance) == (mpq(1, 2), mpq(3, 4))


def test_a_walk_that_may_never_return():
    posterior = ep.infer(WALK.format("1/4"))
    assert (posterior.evidence, posterior.nontermination, posterior.mean) == (mpq(1, 3), mpq(2, 3), 2)
    assert sympy.simplify(posterior.gf - 3 * x / (2 + sympy.sqrt(4 - 3 * x**2))) == 0


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
def test_a_fair_walk_has_infinite_moments_and_finite_masses(mode):
    posterior = ep.infer(WALK.format("1/2"), mode=mode, limit=4)
    assert (posterior.mean, posterior.variance, posterior.skewness) == (sympy.oo, sympy.oo, None)
    assert (float(posterior.mass(3)), float(posterior.moment(0))) == (1 / 8, 1)


def test_an_observation_makes_the_fair_walks_mean_finite():
    assert ep.infer(WALK.format("1/2").replace("return", "observe N < 4; return")).mean == mpq(7, 5)


def test_a_symbolic_walk_is_right_on_both_sides_of_a_half():
    evidence = ep.infer("param p;" + WALK.format("p")).evidence
    assert [evidence.subs(p, sympy.Rational(k, 4)) for k in (1, 3)] == [sympy.Rational(1, 3), 1]


def test_steps_up_by_two_without_a_count():
    program = "X := 1; while X > 0 { if flip(1/2) { X -= 1; } else { X += 2; } } return X"
    assert sympy.simplify(ep.infer(program).evidence - (sympy.sqrt(5) - 1) / 2) == 0


def test_rejected_runs_are_not_counted_as_endless():
    posterior = ep.infer("X ~ UniformDisc(0, 4); observe X != 3; while X > 0 { observe X = 1; } return X")
    assert (posterior.evidence, posterior.nontermination) == (mpq(1, 4), mpq(1, 4))


@pytest.mark.parametrize(
    "start",
    [
        "X ~ Poisson(1); observe X <= 1; Y ~ Bernoulli(X);",
        "X ~ Poisson(1); observe X <= 1; if 1 ~ Bernoulli(X) { Y := 1; }",
        "X ~ Poisson(1); Y ~ Poisson(1); observe X <= 3; observe X < Y;",
        "Y ~ Bernoulli(1/2); normalize Y { if Y = 0 { fail; } }",
    ],
)
def test_what_follows_a_rejection_adds_no_endless_runs(start):
    assert ep.infer(start + "while Y = 1 and flip(1/2) {} return Y").nontermination == 0


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
def test_a_high_start_is_not_explored_step_by_step(mode):
    posterior = ep.infer("X := 300000; while X > 0 { if flip(1/2) { X -= 1; } N += 1; } return N", mode=mode, limit=2)
    assert [float(posterior.mean), float(posterior.variance)] == pytest.approx([600_000, 600_000], rel=1e-6)


def test_a_walk_from_a_high_start_follows_the_hitting_time_theorem():
    posterior = ep.infer(WALK.format("2/3").replace("X := 1", "X := 40"))
    assert posterior.mass(100) == mpq(40, 100) * math.comb(100, 30) * mpq(2**70, 3**100)
    assert posterior.mean == 120


def test_nontermination_is_exact_for_a_walk_that_observes_before_it_falls():
    walk = "X := 1; while X > 0 { observe X > 1 or flip(1/2); if flip(1/4) { X -= 1; } else { X += 1; } } return X"
    posterior = ep.infer(walk)
    assert (posterior.evidence, posterior.nontermination) == (mpq(1, 7), mpq(2, 7))


def test_a_walk_that_only_goes_up_and_back_never_ends():
    walk = "X ~ Geometric(1/3); P := 0; while X > 0 { if P = 0 { X += 1; P := 1; } else { X -= 1; P := 0; } } return X"
    assert ep.infer(walk).evidence == mpq(1, 3)


@pytest.mark.parametrize(("rise", "count"), [(1, ""), (1, "N += 1;"), (2, "")])
def test_a_walk_with_irrational_chances_is_known_to_end(rise, count):
    steps = f"if 0 ~ Poisson(2) {{ X += {rise}; }} else {{ X -= 1; }} {count}"
    posterior = ep.infer(f"X := 1; N := 0; while X > 0 {{ {steps} }} return N")
    assert isinstance(posterior.evidence, mpq) and (posterior.evidence, posterior.nontermination) == (1, 0)


def test_a_trace_passes_a_count_up():
    posterior = ep.infer("N ~ Poisson(2); I := 0; while I < N { I += 1; } return I")
    assert posterior.trace[-1].gf.number == sympy.exp(2 * sympy.Symbol("i") * sympy.Symbol("n") - 2)


def test_symbolic_roots_that_are_rational_leave_no_radical():
    program = "param p; X ~ Poisson(1); while X > 0 { if flip(p) { X -= 2; } else { X -= 1; } N += 1; } return N"
    posterior = ep.infer(program)
    assert posterior.evidence == 1
    assert sympy.simplify(posterior.mean - (2 * p + 1 - p * sympy.exp(-p - 1)) / (p + 1) ** 2) == 0


UNSOLVED = "X ~ Geometric(1/2); Y ~ Geometric(1/2); while X > 0 and Y > 0 { X -= 1; Y -= 1; } return X"


@pytest.mark.parametrize("unroll", [0, 1, 3, 9])
def test_enclosures_hold_at_any_depth(unroll):
    posterior = ep.infer(UNSOLVED, unroll=unroll, limit=3)
    assert 1 in posterior.evidence and 0 in posterior.nontermination
    assert mpq(2, 3) in posterior.mass(0) and mpq(1, 6) in posterior.mass(1) and mpq(1, 12) in posterior.tail
    assert mpq(2, 3) in posterior.mean and posterior.mean.upper == math.inf
    assert mpq(14, 9) in posterior.variance


def test_unrolling_goes_on_until_the_digits_are_proved():
    assert ep.infer(UNSOLVED, digits=6, limit=1).values.mass(0).decimal(6) == "0.666667"


@pytest.mark.parametrize("unroll", [1, 2, 6])
def test_normalize_around_a_cut_off_loop_stays_sound(unroll):
    body = UNSOLVED.removesuffix("return X")
    program = f"C ~ Bernoulli(1/2); normalize C {{ {body} if C = 1 {{ observe X = 0; }} }} observe X = 0; return C"
    posterior = ep.infer(program, unroll=unroll)
    assert mpq(5, 6) in posterior.evidence and mpq(3, 5) in posterior.mean and mpq(6, 25) in posterior.variance
