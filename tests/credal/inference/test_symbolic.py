import pickle

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from tests.credal.inference.cases import answer_or_none, ends, random_query

RANGES = {"eps": (0, 1)}


def at(number, value):
    return sympy.sympify(number).subs("eps", sympy.Rational(value))


def sprinkler():
    rain = ep.Variable("Rain", 2, rows=["eps", "1 - eps"])
    return ep.Network([rain, ep.Variable("Wet", 2, ["Rain"], rows=[[0.9, 0.1], [0.2, 0.8]])], parameters=RANGES)


def test_a_bayesian_posterior_is_a_rational_function():
    result = pickle.loads(pickle.dumps(ep.query(sprinkler(), "Rain", {"Wet": "0"})))
    eps = sympy.Symbol("eps")
    assert sympy.cancel(result["0"].lower - 9 * eps / (7 * eps + 2)) == 0
    assert result["0"].lower == result["0"].upper
    assert result.parameters == RANGES


@pytest.mark.parametrize("method", ["auto", "enumerate"])
def test_substituting_into_bounds_equals_running_with_the_numbers(method):
    for seed in range(25):
        plain, target, evidence = random_query(seed, max_choices=2, states=2, non_separate=0, max_parents=2)
        network = ep.contaminate(plain, "eps", [target, plain.order[0]], parameters=RANGES)
        symbolic = answer_or_none(network, target, evidence, method=method)
        for value in "0", "1/7", "1":
            truth = answer_or_none(network.substitute({"eps": value}), target, evidence, method="enumerate")
            if truth is not None:
                assert [at(end, value) for end in ends(symbolic)] == ends(truth), (seed, value)


def test_a_choice_whose_evidence_vanishes_stands_aside():
    tables = [[["eps", "1 - eps"], [0.5, 0.5]], [[0, 1], ["eps", "1 - eps"]]]
    network = ep.Network(
        [ep.Variable("A", 2, rows=[0.5, 0.5]), ep.Variable("B", 2, ["A"], tables=tables)], parameters=RANGES
    )
    result = ep.query(network, "A", {"B": "0"})
    for value in "0", "1/3":
        assert [at(end, value) for end in ends(result)] == ends(
            ep.query(network.substitute({"eps": value}), "A", {"B": "0"})
        )


def test_an_undecided_expectation_is_a_min():
    network = ep.Network([ep.Variable("A", 2, rows=[["eps", "1 - eps"], [0.5, 0.5]])], parameters=RANGES)
    bounds = ep.expectation(network, "A", {"0": 7, "1": -3})
    assert isinstance(bounds.lower, sympy.Min)
    assert [at(bounds.lower, "1/10"), at(bounds.lower, "9/10"), at(bounds.upper, "9/10")] == [-2, 2, mpq(6)]


@pytest.mark.parametrize("options", [{"mode": "float"}, {"method": "ls"}, {"method": "gl2u"}])
def test_methods_that_need_numbers_say_so(options):
    with pytest.raises(ep.InputError, match=r"needs numbers.*eps.*auto"):
        ep.query(sprinkler(), "Rain", **options)


def test_sympy_keeps_the_bound_that_holds_where_another_is_set_aside():
    """The first row allows the evidence only if p(1 − q) > 0, and the second only for A = 1."""
    rows = [["p*(1 - q)", "1 - p*(1 - q)"], [[0, 1], [1, 0]]]
    variables = [ep.Variable("A", 2, rows=[0.5, 0.5]), ep.Variable("B", 2, ["A"], rows)]
    network = ep.Network(variables, parameters={"p": (0, 1), "q": (0, 1)})
    for worth in (1, 0), (0, -1), (-3, 2), (1, -1):
        bounds = ep.expectation(network, "A", dict(zip("01", worth, strict=True)), {"B": "0"})
        for value in bounds.lower_value, bounds.upper_value:
            for form in value.number, sympy.sympify(value.text()):
                assert sympy.sympify(form).subs("p", 1).subs("q", 1) == worth[1]
