import random

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.credal.inference import arrays, bayesian
from exactprob.exact.elimination import dense, plan
from tests.credal.inference.cases import answer_or_none, ends, random_query


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (bayesian, "_PRODUCTS_PER_FACTOR", 10**9),
        (bayesian, "_PRODUCTS_PER_FACTOR", 0),
        (dense, "_LARGEST_DIRECT_PRODUCT", 0),
        (plan, "_COST_WORTH_AN_ORDER", 0),
        (arrays, "_LONGEST_COMMON_DENOMINATOR", -100),
    ],
)
def test_elimination_equals_the_sum_over_the_joint(monkeypatch, module, name, value):
    monkeypatch.setattr(module, name, value)
    for seed in range(50):
        network, _, evidence = random_query(seed, vertices=1)
        asked = network, list(network), evidence
        truth = answer_or_none(*asked, method="enumerate")
        exact, floats = answer_or_none(*asked), answer_or_none(*asked, mode="float")
        if truth is None:
            assert exact is floats is None
        else:
            assert ends(exact) == ends(truth)
            assert all(type(end) is mpq for end in ends(exact))
            assert ends(floats) == pytest.approx(list(map(float, ends(truth))), abs=1e-13)


@pytest.mark.parametrize("vertices", [[[0.5, 0.5]], [[0.5, 0.5], [0.1, 0.9]]])
def test_impossible_evidence_is_found_far_from_the_target(vertices):
    network = ep.Network(
        [
            ep.Variable("Target", 2, rows=vertices),
            ep.Variable("A", 3, rows=[0.5, 0.5, 0]),
            ep.Variable("B", 2, ["A"], rows=[[1, 0], [1, 0], [0, 1]]),
        ]
    )
    with pytest.raises(ep.ImpossibleEvidenceError, match="B=1"):
        ep.query(network, "Target", {"B": "1"})


def test_floats_do_not_underflow_with_many_observations():
    count = 1500
    leaves = [ep.Variable(f"F{i}", 2, ["C"], rows=[[0.1, 0.9], [0.1001, 0.8999]]) for i in range(count)]
    asked = ep.Network([ep.Variable("C", 2, rows=[0.5, 0.5]), *leaves]), "C", {leaf.name: "0" for leaf in leaves}
    truth = 1 / (1 + mpq(1001, 1000) ** count)
    assert ep.query(*asked)["0"].lower == truth
    assert ep.query(*asked, mode="float")["0"].lower == pytest.approx(float(truth), rel=1e-10)


def test_a_deep_chain_needs_no_recursion():
    chain = ep.random_network(3000, shape="chain", vertices=1)
    asked = chain, "X0", {"X2999": "0"}
    assert ends(ep.query(*asked)) == ends(ep.query(*asked, method="2u"))


@pytest.mark.parametrize("name", ["asia", "alarm", "child", "insurance"])
def test_posteriors_match_pgmpy_on_its_own_reading_of_the_file(corpus, name):
    readwrite, inference = pytest.importorskip("pgmpy.readwrite"), pytest.importorskip("pgmpy.inference")
    path = corpus / "bif" / f"{name}.bif"
    network, peer = ep.read_network(path), inference.VariableElimination(readwrite.BIFReader(str(path)).get_model())
    evidence = {}
    for observed in random.Random(0).sample(list(network), 3):
        posterior = ep.query(network, observed, evidence)
        evidence[observed] = max(posterior, key=lambda state, posterior=posterior: posterior[state].lower)
    for target, states in ep.query(network, None, evidence).items():
        theirs = peer.query([target], evidence, show_progress=False)
        for state, bounds in states.items():
            assert float(bounds.lower) == pytest.approx(theirs.get_value(**{target: state}), abs=1e-6)


@pytest.mark.parametrize("digits", [1, 3, 10, 30])
def test_certified_digits_are_those_of_the_exact_posterior(monkeypatch, digits):
    monkeypatch.setattr(bayesian, "_AFFORDABLE_NANOSECONDS", 0)
    statuses = set()
    for seed in range(40):
        network, _, evidence = random_query(seed, vertices=1)
        truth = answer_or_none(network, list(network), evidence)
        found = answer_or_none(network, list(network), evidence, mode="certified", digits=digits)
        assert (truth is None) == (found is None)
        for name, state in [(node.name, s) for node in network.nodes for s in node.states] if truth else []:
            bounds, exact = found[name][state], truth[name][state].lower_value
            assert bounds.lower <= exact.number <= bounds.upper
            assert mpq(bounds.lower_value.decimal(digits)) == mpq(exact.decimal(digits))
            statuses.add(bounds.lower_value.status)
    assert statuses == {"exact", "enclosed"}


def test_certified_mode_keeps_rationals_that_are_cheap_and_says_when_it_does_not(monkeypatch):
    network = ep.random_network(5, vertices=1)
    assert ends(ep.query(network, mode="certified")) == ends(ep.query(network))
    monkeypatch.setattr(bayesian, "_AFFORDABLE_NANOSECONDS", 0)
    text = str(ep.query(network, mode="certified", digits=10))
    assert "Every digit shown is proved" in text
    assert "[" not in text
