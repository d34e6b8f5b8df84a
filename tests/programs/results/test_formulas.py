import math
import pickle

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.programs.cases.generator import LOOP_FREE_SWITCHES, random_program
from tests.programs.results.checks import check_density, check_pmf

THINNING = "X ~ Poisson(20); Y ~ Binomial(X, 0.1); observe Y = 2; return X"
SETTINGS = {"p": mpq(3, 7), "r": mpq(5, 4), "a": mpq(5, 2)}
LAWS = {
    THINNING: "2 + Poisson(18)",
    "param r; param p; X ~ Poisson(r); observe 3 ~ Binomial(X, p); return X": "3 + Poisson(r*(1 - p))",
    "X ~ Geometric(1/3); observe X > 2; return X": "3 + Geometric(1/3)",
    "param p; X ~ Geometric(p); observe 3 ~ Binomial(X, 1/3); return X": "3 + NegBinomial(4, (2*p + 1)/3)",
    "param a; param r; L ~ Gamma(a, r); X ~ Poisson(L); return X": "NegBinomial(a, r/(r + 1))",
    "param p; X ~ Binomial(1000, p); X ~ Binomial(X, 1/2); return X": "Binomial(1000, p/2)",
    "X ~ Bernoulli(1/3); X += 2; return X": "2 + Bernoulli(1/3)",
    "L ~ UniformCont(0, 1); X ~ Binomial(5, L); return X": "UniformDisc(0, 6)",
    "X ~ UniformDisc(3, 1000); return X": "UniformDisc(3, 1000)",
    "X ~ Poisson(3); observe X = 4; return X": "Dirac(4)",
    "param a; L ~ Gamma(a, 2); observe 3 ~ Poisson(L); return L": "Gamma(a + 3, 3)",
    "L ~ Exponential(2); L := 2*L + 1; return L": "1 + Exponential(1)",
    "L ~ UniformCont(0, 1); observe 3 ~ Binomial(5, L); return L": "Beta(4, 3)",
    "L ~ Beta(3/2, 2); L := 2*L + 1; return L": "1 + 2*Beta(3/2, 2)",
    "L ~ UniformCont(1, 4); return L": "UniformCont(1, 4)",
    "param r; param a; L ~ UniformCont(r, a); return L": "UniformCont(r, a)",
}
NAMELESS = [
    "X ~ Poisson(3); observe 3 ~ Poisson(2*X); return X",
    "X ~ Geometric(1/3); observe 3 ~ Poisson(2*X); X += 1; return X",
    "X ~ Poisson(3); observe X > 2; return X",
    "X ~ Poisson(3); X -= 2; return X",
    "param p; X ~ Geometric(p); X +~ NegBinomial(3, 1/2); return X",
    "X ~ Poisson(3); X +~ UniformDisc(0, 70); return X",
    "L ~ Gamma(5/2, 2); X ~ Poisson(L); observe X != 1; X +~ Binomial(4, 1/3); return X",
    "B ~ Bernoulli(1/3); if B = 1 { X ~ Poisson(2); X += 5; } else { X ~ Geometric(1/4); } return X",
    "N := 0; X := 0; while X < 2 { if 1 ~ Bernoulli(1/2) { X += 1; } else { X := 0; } N += 1; } return N",
    # Its first three moments are those of Poisson(1).
    "X ~ Categorical(1/3, 1/2, 0, 1/6); return X",
    "L ~ Gamma(2, 2); X ~ Poisson(L); observe X > 1; return L",
    "param r; L ~ Gamma(2, r); L +~ Exponential(3); return L",
    "L ~ UniformCont(0, 1); L +~ UniformCont(1, 3); L +~ Exponential(1); return L",
    "param a; L ~ UniformCont(0, a); L +~ UniformCont(0, 1); return L",
    "L ~ UniformCont(1, 4); observe 30 ~ Poisson(L); return L",
    "L ~ UniformCont(1/4, 1/2); observe 3 ~ Binomial(5, L); return L",
    "L ~ Beta(1/2, 3/2); observe 3 ~ Binomial(5, L); observe 2 ~ Poisson(L); return L",
    "if 1 ~ Bernoulli(1/3) { L ~ Gamma(3/2, 2); L += 1; } else { L := 0.5; } observe 1 ~ Poisson(L); return L",
]


@pytest.mark.parametrize("source", [*LAWS, *NAMELESS])
def test_the_law_is_named_and_the_formula_agrees_with_the_engine(source):
    posterior = ep.infer(source)
    assert (posterior.law and str(posterior.law)) == LAWS.get(source)
    (check_pmf if posterior.values.has_masses else check_density)(source, SETTINGS)


@pytest.mark.parametrize("seed", range(60))
def test_the_formulas_of_random_programs_agree_with_the_engine(seed):
    source = random_program(
        seed, 4, LOOP_FREE_SWITCHES | {"parameters"} if seed % 2 else LOOP_FREE_SWITCHES
    ).source.text
    try:
        (check_pmf if ep.infer(source).values.has_masses else check_density)(source, SETTINGS)
    except ep.InputError as error:
        assert isinstance(error, ep.ImpossibleEvidenceError) or "no formula is known" in str(error)


@pytest.mark.parametrize("mode", ["exact", "certified", "float"])
def test_formulas_are_exact_in_every_mode(mode):
    posterior, n = ep.infer(THINNING, mode=mode), sympy.Symbol("n", integer=True)
    assert (posterior.law.name, posterior.law.arguments, posterior.law.shift) == ("Poisson", (18,), 2)
    assert posterior.pmf(n).subs(n, 10) == sympy.Rational(9565938, 35) * sympy.exp(-18)
    assert posterior.pmf(10) == posterior.mass(10)


def test_a_parameter_never_shares_the_symbol():
    posterior = ep.infer("param k; X ~ Poisson(k); return X")
    assert posterior.values.pmf.symbol != "k"
    with pytest.raises(ep.InputError, match="is a parameter"):
        posterior.pmf("k")


def test_point_masses_are_given_apart():
    posterior = ep.infer("if 1 ~ Bernoulli(1/3) { L ~ Exponential(2); } else { L := 0.5; } return L")
    assert posterior.point_masses == {mpq(1, 2): mpq(2, 3)}
    assert posterior.density(1) == 2 * sympy.exp(-2) / 3
    assert pickle.loads(pickle.dumps(posterior)).density() == posterior.density()


def test_heights_survive_thousands_of_observations():
    gamma = ep.infer("L ~ Gamma(2, 2); loop 1000 { observe 5 ~ Poisson(L); } return L").values.density
    expected = math.exp(5002 * math.log(1002) + 5001 * math.log(5) - 5010 - math.lgamma(5002))
    assert gamma.heights([-1, 0, 5, 1000]) == [0, 0, pytest.approx(expected), 0]
    beta = ep.infer("L ~ Beta(1/2, 1); observe 0 ~ Binomial(2000, L); return L").values.density
    assert (beta.support, beta.heights([0, 1, 2])) == ((0, 1), [math.inf, 0, 0])


@pytest.mark.parametrize(
    ("source", "method", "message"),
    [
        ("X ~ Poisson(2); X ~ Poisson(X); return X", "pmf", "no formula is known for the masses of X"),
        ("L ~ Gamma(1/2, 2); L +~ Exponential(3); return L", "density", "no formula is known for the density of L"),
        ("X ~ Poisson(2); return X", "density", "X is discrete"),
        ("L ~ Exponential(2); return L", "pmf", "L is continuous"),
        ("X ~ Poisson(2); Y := 1; return X, Y", "pmf", "take a marginal"),
    ],
)
def test_a_result_without_a_formula_says_so(source, method, message):
    with pytest.raises(ep.InputError, match=message):
        getattr(ep.infer(source), method)()
