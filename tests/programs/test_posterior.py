"""What a user asks of a posterior."""

import pickle

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep

THINNING = "X ~ Poisson(20); Y ~ Binomial(X, 0.1); observe Y = 2; return X"
DICE = "A ~ UniformDisc(1, 7); B ~ UniformDisc(1, 7); S := A + B; return S"
x, y, r, p = sympy.symbols("x y r p")


def test_the_worked_example():
    posterior = ep.infer(THINNING)
    assert posterior.mass(10) == 9565938 * sympy.exp(-18) / 35
    assert posterior.derivative(10) == 991796451840 * sympy.exp(-18)
    assert isinstance(posterior.mean, mpq) and posterior.mean == 20
    assert posterior.gf == x**2 * sympy.exp(18 * x - 18)
    assert posterior.moment(6, central=True) == 18 + 25 * 18**2 + 15 * 18**3


def test_the_trace_shows_each_statement():
    functions = [step.gf.number for step in ep.infer(THINNING).trace]
    expected = [
        sympy.exp(20 * (x - 1)),
        sympy.exp(20 * (x * (y + 9) / 10 - 1)),
        2 * x**2 * y**2 * sympy.exp(18 * x - 20),
        x**2 * y**2 * sympy.exp(18 * x - 18),
    ]
    assert [sympy.simplify(found / truth) for found, truth in zip(functions, expected, strict=True)] == [1] * 4


def test_parameters_give_formulas():
    posterior = ep.infer("param r; param p; X ~ Poisson(r); observe 3 ~ Binomial(X, p); return X")
    assert sympy.expand(posterior.mean - 3 - r * (1 - p)) == 0
    assert len(posterior.masses) == 10


def test_the_symbol_of_the_function_avoids_a_parameter():
    assert ep.infer("param x; X ~ Bernoulli(x); return X").gf.expand() == 1 - x + x * sympy.Symbol("x_")


def test_nested_exponentials_and_radicals():
    assert ep.infer("X ~ Poisson(2); observe 1 ~ Poisson(X); return X").evidence == 2 * sympy.exp(2 / sympy.E - 3)
    assert ep.infer("R ~ Gamma(1/2, 1); observe 0 ~ Poisson(R); return R").evidence == sympy.sqrt(2) / 2


def test_a_variable_of_both_kinds():
    posterior = ep.infer("if flip(1/2) { X ~ Exponential(1); } else { X ~ Poisson(2); } X +~ Bernoulli(1/2); return X")
    assert (posterior.mean, posterior.masses, posterior.tail) == (2, {}, None)
    expected = (1 / (1 - x) + sympy.exp(2 * sympy.exp(x) - 2)) * (1 + sympy.exp(x)) / 4
    assert abs((posterior.gf - expected).subs(x, sympy.Rational(1, 3)).evalf(30)) < 1e-25


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
def test_the_default_limit_leaves_at_most_one_256th(mode):
    assert len(ep.infer("X ~ Geometric(1/2); return X", mode=mode).masses) == 8
    assert len(ep.infer("X ~ Geometric(1/1000); return X", mode=mode).masses) == 1000
    assert len(ep.infer(DICE, mode=mode).masses) == 13


@pytest.mark.parametrize("mode", ["exact", "certified"])
def test_a_point_mass_that_only_cancellation_shows(mode):
    posterior = ep.infer("X ~ Poisson(3); observe 0 ~ Binomial(X, 1) or 1 ~ Dirac(2); X += 2; return X", mode=mode)
    assert posterior.values.variance.decimal() == "0" and posterior.skewness is None


def test_certified_digits_on_a_rounding_boundary():
    evidence = ep.infer("loop 25 { observe flip(1/2); } X ~ Poisson(1); return X", mode="certified").values.evidence
    assert evidence.decimal(17) == "2.9802322387695312e-8"


@pytest.mark.parametrize("mode", ["exact", "certified"])
def test_quantiles_are_exact_at_ties(mode):
    dice = ep.infer(DICE, mode=mode)
    assert [dice.quantile(level) for level in ("1/36", "1/6", "0.1667", 1)] == [2, 4, 5, 12]
    assert dice.interval("2/3") == (4, 9)


def test_events_marginals_and_joint_results():
    dice = ep.infer(DICE)
    assert (dice.cdf(4), dice.probability("A > B and S = 7")) == (mpq(1, 6), mpq(1, 12))
    assert (dice.marginal("A").mean, dice.covariance("A", "S")) == (mpq(7, 2), mpq(35, 12))
    joint = ep.infer("X ~ Poisson(4); Y ~ Binomial(X, 1/4); return X, Y", limit=3)
    assert (joint.covariance(), joint.mass(2, 1), joint.masses[2, 1]) == (1, 3 * sympy.exp(-4), 3 * sympy.exp(-4))
    assert sympy.simplify(joint.tail + sum(joint.masses.values())) == 1


def test_float_evidence_does_not_underflow():
    posterior = ep.infer("C ~ Bernoulli(1/2); loop 2000 { observe flip(1/10); } return C", mode="float")
    assert posterior.values.evidence.decimal(5) == "1.0000e-2000" and posterior.mean == 0.5


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
def test_results_pickle_and_go_on_answering(mode):
    original = ep.infer(THINNING, mode=mode)
    mass = original.values.mass(10).decimal()
    copy = pickle.loads(pickle.dumps(original))
    assert (copy.values.mass(10).decimal(), float(copy.variance)) == (mass, pytest.approx(18))


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
def test_impossible_evidence_is_an_error(mode):
    for program in ("X ~ Poisson(1); X := 2 * X; observe X = 3; return X", "X ~ Bernoulli(1); observe X = 0; return X"):
        with pytest.raises(ep.ImpossibleEvidenceError):
            ep.infer(program, mode=mode)


@pytest.mark.parametrize(
    "program",
    [
        "observe 2000000000 ~ Binomial(4000000000, 1/2); X := 1; return X",
        "X ~ Poisson(1); observe 4000000000 ~ Binomial(X, 1/3); return X",
        "X ~ Poisson(1); observe X < 4000000000; return X",
        "R ~ Gamma(1, 1); observe 4000000000 ~ Poisson(R); return R",
    ],
)
def test_sizes_that_would_abort_are_refused(program):
    with pytest.raises(ep.LimitError):
        ep.infer(program).masses  # noqa: B018


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: ep.infer(DICE, mode="exakt"), "did you mean 'exact'"),
        (lambda: ep.infer(DICE, digits=0), "between 1 and"),
        (lambda: ep.infer(DICE, limit=2.5), "must be an integer"),
        (lambda: ep.infer(DICE).mass("one"), "one"),
        (lambda: ep.infer(DICE).quantile(2), "level"),
        (lambda: ep.infer(DICE).marginal("a"), "did you mean 'A'"),
        (lambda: ep.infer("X ~ Exponential(1); return X").mass(1), "continuous"),
        (lambda: ep.infer("param p; X ~ Bernoulli(p); return X", mode="float"), "needs a number for p"),
    ],
)
def test_wrong_arguments_raise(call, error):
    with pytest.raises((ep.InputError, TypeError), match=error):
        call()


def test_a_bounded_result_too_long_to_list_gets_the_usual_cap():
    posterior = ep.infer("X ~ UniformDisc(0, 4000000000); return X")
    assert (len(posterior.masses), posterior.tail) == (1000, 1 - mpq(1, 4_000_000))
