import pickle
import random

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob import CredalSet, InputError, Network, Variable
from exactprob.credal.parametric import extreme_value
from exactprob.exact.closed.ratios import parameter

RANGES = {"eps": (mpq(0), mpq(1, 2)), "lambda": (mpq(1, 10), mpq(9, 10))}


def symbolic_network(seed):
    """A small network with zeros, of which one variable is contaminated, and one row has a parameter of its own."""
    base = ep.random_network(3, shape="multi", states=(2, 3), zeros=0.3, denominator=10, max_choices=2, seed=seed)
    network = ep.contaminate(base, "eps", [f"X{seed % 2}"], parameters=RANGES)
    rows = [["lambda", "1 - lambda"], *[[0.5, 0.5]] * (base["X2"].size - 1)]
    return network.replace(Variable("Y", 2, ["X2"], rows))


def crossing_network(seed):
    """A chain whose vertices overtake each other inside the ranges, and make evidence impossible at their ends."""
    rng = random.Random(seed)
    entries = ["eps", "1 - 2*eps", "lambda", "eps/(eps + lambda)", "0", "1/4"]
    rows = [[[p, f"1 - ({p})"] for p in rng.sample(entries, rng.randint(1, 2))] for _ in range(5)]
    variables = [
        Variable("X0", 2, rows=rows[0]),
        Variable("X1", 2, ["X0"], rows[1:3]),
        Variable("Y", 2, ["X1"], rows[3:]),
    ]
    return Network(variables, parameters=RANGES)


def points(seed):
    rng = random.Random(seed)
    inside = {name: low + (high - low) * mpq(rng.randint(1, 99), 100) for name, (low, high) in RANGES.items()}
    return [inside, {**inside, "eps": mpq(0)}, {name: high for name, (_, high) in RANGES.items()}]


def at(expression, point):
    return sympy.sympify(expression).subs({sympy.Symbol(name): value for name, value in point.items()})


@pytest.mark.parametrize("evidence", [{"Y": "0"}, {"Y": "0", "X1": "0"}])
@pytest.mark.parametrize("family", [symbolic_network, crossing_network])
@pytest.mark.parametrize("seed", range(8))
def test_substituting_into_symbolic_bounds_equals_running_with_the_numbers(seed, family, evidence):
    network = family(seed)
    answers = []
    for point in points(seed):
        try:
            answers.append((point, ep.query(network.substitute(point), "X0", evidence, method="enumerate")["0"]))
        except ep.ImpossibleEvidenceError:
            continue
    if not answers:
        with pytest.raises(ep.ImpossibleEvidenceError):
            ep.query(network, "X0", evidence)
        return
    symbolic = ep.query(network, "X0", evidence)["0"]
    for point, numeric in answers:
        assert (at(symbolic.lower, point), at(symbolic.upper, point)) == (numeric.lower, numeric.upper)


@pytest.mark.parametrize("seed", range(12))
def test_substituting_into_a_symbolic_binarization_equals_binarizing_the_numbers(seed):
    network, point = symbolic_network(seed), points(seed)[0]
    assert ep.binarization(network).network.substitute(point) == ep.binarization(network.substitute(point)).network


@pytest.mark.parametrize("transform", ["dts", "exact_binarization"])
@pytest.mark.parametrize("seed", range(4))
def test_exact_transformations_keep_the_bounds_after_substitution(seed, transform):
    network = symbolic_network(seed)
    changed, mapping = getattr(ep, transform)(network)
    for point in points(seed):
        expected = ep.query(network.substitute(point), "Y")["0"]
        found = ep.probability(changed.substitute(point), mapping.forward({"Y": "0"}))
        assert (found.lower, found.upper) == (expected.lower, expected.upper)


def test_a_minimum_is_resolved_where_the_range_decides_it():
    def lower(top):
        rows = [["eps", "1 - eps"], [0.25, 0.75], [0.5, 0.5]]
        return Network([Variable("A", 2, rows=rows)], parameters={"eps": (0, top)}).row("A").lower[0]

    eps = sympy.Symbol("eps")
    assert lower(0.25) == eps
    assert lower(0.3) == sympy.Min(eps, mpq(1, 4))


def test_a_choice_stands_aside_where_its_evidence_vanishes():
    eps = parameter("lambda")
    value = extreme_value([(eps / 4, eps), (mpq(1, 2), mpq(1))], {"lambda": (mpq(0), mpq(1))})
    for expression in value.number, pickle.loads(pickle.dumps(value)).number, ep.read_value(value.text()), value.text():
        assert [at(expression, {"lambda": x}) for x in (0, mpq(1, 3))] == [mpq(1, 2), mpq(1, 4)]


def test_intervals_and_sympy_expressions_may_use_parameters():
    eps = sympy.Symbol("eps")
    row = {state: (p - eps, p + eps) for state, p in enumerate([mpq(1, 5), mpq(3, 10), mpq(1, 2)])}
    network = pickle.loads(pickle.dumps(Network([Variable("A", 3, rows=row)], parameters={eps: (0, 0.2)})))
    assert network.substitute({eps: 0.1}).row("A") == CredalSet.from_intervals([0.1, 0.2, 0.4], [0.3, 0.4, 0.6])
    assert network.substitute({"eps": 0}).is_precise


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["3*eps", "1 - 3*eps"], "negative for some values"),
        (["eps", "0.5"], "sums to"),
        (["epz", "1 - epz"], "did you mean 'eps'"),
        (["__import__(1)", "1"], "used as a function"),
        ({0: (0, "0.5 + eps"), 1: (0.25, 1)}, "ranges do not decide"),
    ],
)
def test_entries_must_be_distributions_over_the_whole_range(row, message):
    with pytest.raises(InputError, match=message):
        Network([Variable("A", 2, rows=row)], parameters=RANGES)


def test_values_and_borrowed_nodes_are_checked_against_the_ranges():
    network = symbolic_network(0)
    with pytest.raises(InputError, match="outside its range"):
        network.substitute({"eps": 0.6})
    with pytest.raises(InputError, match="not a declared parameter"):
        Network(network.nodes)
    with pytest.raises(InputError, match="negative"):
        Network(network.nodes, parameters={**RANGES, "eps": (0, 2)})
