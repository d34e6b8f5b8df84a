"""Expressions in SGCL, against values that were worked out by hand or summed in mpmath."""

import json
import math
import pickle
from collections import Counter
from fractions import Fraction

import mpmath
import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep

DICE = "A ~ UniformDisc(1, 7); B ~ UniformDisc(1, 7);"
COUNTS = "X ~ Poisson(3); Y ~ Poisson(2);"


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        (f"{DICE} observe A + B = 7; return max(A, B)", 5),
        (f"{DICE} C := (A - B) // 2 + (A - B) % -3; return C", mpq(-5, 4)),
        (f"{DICE} return A > B", mpq(5, 12)),
        ("I ~ UniformDisc(0, 3); return Binomial(10, 1 - 0.9^I)", mpq(29, 30)),
        ("N ~ UniformDisc(1, 4); observe 0 ~ UniformDisc(0, N); return N", mpq(18, 11)),
        ("X ~ Hypergeometric(50, 20, 10); return X", 4),
        ("K ~ Bernoulli(1/4); X ~ Poisson([2, 6][K]); return X", 3),
        (f"{COUNTS} observe X + Y = 7; return X", mpq(21, 5)),
        (f"{COUNTS} observe X + 2 * Y <= 1; return X", mpq(3, 4)),
        (f"{COUNTS} return X - Y / 4", mpq(5, 2)),
        (f"{COUNTS} Z ~ Poisson(X + 2 * Y + 1); return Z", 8),
        ("X ~ Poisson(3); B ~ Bernoulli(1/3); return X * B", 1),
        ("X ~ Poisson(3); P ~ UniformDisc(0, 3); return Binomial(X, P / 4)", mpq(3, 4)),
        ("X ~ Poisson(3); observe Geometric(1/2) >= X; return X", mpq(3, 2)),
        ("X ~ Poisson(3); observe X + 1 = Geometric(1/3); return X", 2),
        ("X := 2; while X > 0 { X := X + 2 * Bernoulli(1/4) - 1; S += 1; } return S", 4),
        ("X := 0; while X > -3 { X := X + 2 * flip(0.3) - 1; S += 1; } return S", mpq(15, 2)),
        ("X := 0; while 5 > X { if flip(0.7) { X += 1; } else { X := X - 1; } S += 1; } return S", mpq(25, 2)),
        ("X := 0; while X < 5 { X := X + 1 - 2 * flip(0.3); } return X", 5),
        ("X := 10; while flip(1/2) { X := X + [-1, 2.5][flip(0.3)] - Poisson(2); } return X", mpq(161, 20)),
        ("X := 0; while abs(X) < 3 { X := X + 2 * flip(1/2) - 1; S += 1; } return S", 9),
    ],
)
def test_the_mean_is_exact(text, mean):
    assert ep.infer(text).mean == mean


def poisson_pairs(function):
    with mpmath.workdps(40):
        pairs = ((x, y) for x in range(70) for y in range(60))
        terms = (function(x, y) * mpmath.mpf(3**x * 2**y) / math.factorial(x) / math.factorial(y) for x, y in pairs)
        return mpq(str(mpmath.nstr(mpmath.fsum(terms) * mpmath.exp(-5), 35, strip_zeros=False)))


@pytest.mark.parametrize(
    ("ending", "kept", "value"),
    [
        ("return X * Y", lambda x, y: 1, lambda x, y: x * y),
        ("observe X > Y; return X", lambda x, y: x > y, lambda x, y: x),
        ("observe X % 3 != 1; return min(X, Y) - Y^2", lambda x, y: x % 3 != 1, lambda x, y: min(x, y) - y * y),
        ("observe X != Y; return X // (Y + 1)", lambda x, y: x != y, lambda x, y: x // (y + 1)),
    ],
)
def test_digits_are_proved_where_there_is_no_rule(ending, kept, value):
    post, evidence = ep.infer(f"{COUNTS} {ending}"), poisson_pairs(kept)
    second = poisson_pairs(lambda x, y: kept(x, y) * value(x, y) ** 2) / evidence
    zero = poisson_pairs(lambda x, y: kept(x, y) * (value(x, y) == 0)) / evidence
    for found, truth in (post.evidence, evidence), (post.moment(2), second), (post.mass(0), zero):
        assert found.lower - mpq(1, 10**30) <= truth <= found.upper + mpq(1, 10**30)
        assert found.upper - found.lower <= truth / 10**17
    assert post.kurtosis.decimal(10)


def test_a_moment_is_bounded_through_a_nested_inference():
    post = ep.infer("K ~ Bernoulli(1/2); normalize K { X ~ Geometric(1/2); observe X >= 20 * K; } return X * (X % 2)")
    assert mpq(5, 9) + mpq(20, 3) / 2 in post.mean
    assert post.mean.decimal(17)


def test_a_moment_with_no_bound_says_so():
    post = ep.infer("X ~ Geometric(1/2); return 2^X")
    assert post.mean.upper == math.inf
    assert post.mass(4).decimal(10) == "0.1250000000"
    assert any("no upper bound" in note for note in post.notes)


def test_a_difference_of_counts_has_exact_moments_and_proved_masses():
    post = ep.infer(f"{COUNTS} return X - Y", limit=3)
    assert (post.mean, post.variance, post.sd) == (1, 5, sympy.sqrt(5))
    assert list(post.masses) == [0, 1, 2]
    assert poisson_pairs(lambda x, y: x - y == -2) - mpq(1, 10**30) < post.mass(-2).upper
    assert post.mass(-2).decimal(12) == f"{float(poisson_pairs(lambda x, y: x - y == -2)):.13f}"
    assert (post.quantile("1/2"), post.most_probable, post.interval("0.9")) == (1, 1, (-3, 5))
    assert "without an exact form is enclosed" in post.to_text()


def test_masses_are_keyed_by_value():
    post = ep.infer("A ~ Binomial(2, 1/3); return A / 2 - 1")
    assert post.masses == {-1: mpq(4, 9), mpq(-1, 2): mpq(4, 9), 0: mpq(1, 9)}
    assert (post.tail, post.mass("-1/2"), post.mass(-0.5), post.mass(Fraction(7, 3))) == (0, mpq(4, 9), mpq(4, 9), 0)
    assert (post.cdf(-0.75), post.quantile("0.5")) == (mpq(4, 9), mpq(-1, 2))
    assert list(json.loads(post.to_json())["masses"]) == ["-1", "-1/2", "0"]
    limited = ep.infer("A ~ Binomial(2, 2/3); return A / 2 - 1", limit=2)
    assert (list(limited.masses), limited.tail) == ([mpq(-1, 2), 0], mpq(1, 9))


def test_a_fractional_result_keeps_its_point_masses_and_its_generating_function():
    post = ep.infer("if flip(1/4) { X := 1/2; } else { X := 2; } return X")
    x = sympy.Symbol("x")
    assert post.point_masses == post.masses == {mpq(1, 2): mpq(1, 4), 2: mpq(3, 4)}
    assert sympy.expand(post.gf - sympy.exp(x / 2) / 4 - 3 * sympy.exp(2 * x) / 4) == 0


def test_irrational_values_are_exact():
    post = ep.infer("A ~ UniformDisc(1, 3); observe sqrt(2 * A) * sqrt(2) >= 2; return sqrt(A)")
    assert post.masses == {1: mpq(1, 2), sympy.sqrt(2): mpq(1, 2)}
    assert post.mass(sympy.sqrt(2)) == mpq(1, 2)


def test_sparse_counts_are_listed_by_value():
    assert ep.infer("B ~ Bernoulli(1/2); return 10^12 * B").masses == {0: mpq(1, 2), 10**12: mpq(1, 2)}


def test_questions_take_text_or_functions():
    post = ep.infer(f"{DICE} observe A > B; return A, B")
    assert post.expectation("A * B") == post.expectation(lambda a, b: a * b) == mpq(35, 3)
    assert post.probability("A - B = 1") == post.probability(lambda a, b: a - b == 1) == mpq(1, 3)
    assert post.marginals["A"].most_probable == post.marginal(0).most_probable == 6
    assert pickle.loads(pickle.dumps(post)).expectation("A") == mpq(14, 3)
    with pytest.raises(ep.InputError, match=r"'1 / \(A - 2\)': a divisor"):
        post.expectation("1 / (A - 2)")


def test_a_sample_is_seeded_and_follows_the_posterior():
    post = ep.infer("X ~ Geometric(1/2); observe X > 0; return X")
    drawn = post.sample(4000, seed=1)
    assert drawn == post.sample(4000, seed=1)
    assert min(drawn) == 1
    assert abs(Counter(drawn)[2] - 1000) < 4 * math.sqrt(750)


def test_a_loop_that_is_cut_off_leaves_other_components_exact():
    coins = "".join(f"C{i} ~ Bernoulli(1/2);" for i in range(24)) + "S := " + " + ".join(f"C{i}" for i in range(24))
    loop = (
        "X := 2; Y := 2; while X > 0 and Y > 0 { if flip(1/2) { X ~ Binomial(X, 1/2); } else { Y ~ Poisson(Y / 2); } }"
    )
    post = ep.infer(f"{coins}; {loop} return S", unroll=6)
    assert (post.mean, post.values.evidence.status) == (12, "enclosed")
    joined = ep.infer(f"{coins}; {loop} return min(X, 1) + S", unroll=6)
    assert 12 < joined.mean.lower < joined.mean.upper < 14


@pytest.mark.parametrize(
    "text",
    [
        "p ~ Uniform(0, 1); observe 0 ~ Binomial(10, p); return p",
        "r ~ Uniform(0, 5); s := 2 * r; observe 3 ~ Poisson(s); return r",
        "p ~ Uniform(0, 2); if flip(p) { X := 1; } return X",
        "p ~ Uniform(0.2, 0.8); return p",
    ],
)
def test_a_bare_uniform_that_may_mean_a_continuous_one_is_refused(text):
    with pytest.raises(ep.InputError, match=r"UniformCont.*UniformDisc"):
        ep.infer(text)


def test_a_decrement_that_can_stop_at_zero_has_a_note():
    assert "X := X - " in ep.infer("X ~ Poisson(1); X -= 1; return X").notes[0]
    assert not ep.infer("X ~ Poisson(1); if X > 0 { X -= 1; } return X").notes
