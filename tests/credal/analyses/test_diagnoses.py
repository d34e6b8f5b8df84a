import itertools
import math

import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from tests.credal.joints import expectations, posteriors, random_evidence, small_network, worlds

FAIR = ep.Network([ep.Variable("Die", 3, rows=["1/2", "1/3", "1/6"])])


def test_the_most_probable_states_equal_enumeration():
    for seed in range(120):
        rng, network = small_network(seed, vertices=1)
        evidence = random_evidence(rng, network, ["state", "states", "likelihood"])
        do = {name: network[name].states[0] for name in rng.sample(list(network), seed % 4 == 0)}
        unknown = [name for name in network if not isinstance(evidence.get(name), str) and name not in do]
        names = rng.sample(list(network), rng.randint(1, 2)) if seed % 2 or not unknown else None
        if not (truth := posteriors(network, evidence, do)):
            with pytest.raises(ep.ImpossibleEvidenceError):
                ep.most_probable(network, names, evidence, do=do)
            continue
        masses = {}
        for world, mass in zip(worlds(network), *truth, strict=True):
            key = tuple((name, world[name]) for name in names or unknown)
            masses[key] = masses.get(key, 0) + mass
        found = ep.most_probable(network, names, evidence, do=do)
        assert found.probability == masses[tuple(found.states.items())] == max(masses.values())
        rough = ep.most_probable(network, names, evidence, do=do, mode="float")
        assert masses[tuple(rough.states.items())] == found.probability
        assert rough.probability == pytest.approx(float(found.probability))


def test_the_most_probable_states_need_precise_probabilities():
    with pytest.raises(ep.InputError, match="'Die' is imprecise"):
        ep.most_probable(ep.contaminate(FAIR, 0.1))
    with pytest.raises(ep.InputError, match="the evidence on 'Die' is imprecise"):
        ep.most_probable(FAIR, evidence={"Die": ep.MISSING})


def test_robustness_brackets_where_enumeration_stops_dominating():
    for seed in range(25):
        rng, network = small_network(seed, vertices=1, denominator=100, zeros=0, shape="chain")
        target, observed = rng.sample(list(network), 2)
        evidence, changed = {observed: "0"}, [rng.choice(list(network))]
        found = ep.robustness(network, target, evidence, variables=changed, tolerance="1/30")

        def margin(epsilon, rival):
            contaminated = ep.contaminate(network, epsilon, changed)  # noqa: B023
            truth = posteriors(contaminated, evidence)  # noqa: B023
            return min(expectations(network, truth, lambda w: (w[target] == found.state) - (w[target] == rival)))  # noqa: B023

        assert 0 <= found.upper - found.lower <= mpq(1, 30)
        assert found.upper == 0 or all(margin(found.lower, s) > 0 for s in network[target].states if s != found.state)
        assert found.lower == 1 if found.rival is None else margin(found.upper, found.rival) <= 0


def test_the_critical_epsilon_of_one_variable():
    found = ep.robustness(FAIR, "Die")
    assert (found.state, found.rival, found.lower, found.upper) == ("0", "1", mpq(142, 1000), mpq(143, 1000))
    tied = ep.robustness(FAIR, "Die", {"Die": ep.Likelihood({0: 2, 1: 3, 2: 0})})
    assert (tied.lower, tied.upper, tied.guarantee) == (0, 0, "tight")


def test_sensitivity_varies_one_entry_and_keeps_the_rest_in_proportion():
    p = sympy.Symbol("p")
    varied = ep.query(ep.sensitivity(FAIR, "Die", None, 0), "Die")
    assert [sympy.expand(bounds.lower) for bounds in varied.values()] == [p, (2 - 2 * p) / 3, (1 - p) / 3]
    for seed in range(10):
        rng, network = small_network(seed, vertices=1, zeros=0, denominator=100)
        node = network[network.order[-1]]
        given = {parent: rng.choice(network[parent].states) for parent in node.parents}
        entry = network.row(node.name, given).vertices[0][1]
        assert ep.sensitivity(network, node.name, given, "1", name="t").substitute({"t": entry}) == network
    with pytest.raises(ep.InputError, match="no proportions"):
        ep.sensitivity(ep.Network([ep.Variable("A", 3, rows=[1, 0, 0])]), "A", {}, 0)


def test_a_noisy_or_equals_its_whole_table_at_each_corner():
    causes = [
        ep.Variable("A", ["yes", "no"], rows=[0.3, 0.7]),
        ep.Variable("B", 3, ["A"], rows=lambda a: FAIR.row("Die")),
    ]
    strengths = {"A": ("0.5", "0.8"), "B": {1: "0.2", 2: ("0.3", "0.9")}}
    network = ep.Network([*causes, *ep.noisy_or("Y", strengths, leak=("0", "0.1"))])

    def table(leak, of_a, of_b):
        def row(a, b):
            absent = math.prod(1 - mpq(p) for p in (leak, of_a if a == "yes" else 0, [0, "0.2", of_b][int(b)]))
            return [absent, 1 - absent]

        return row

    corners = itertools.product(("0", "0.1"), strengths["A"], strengths["B"][2])
    whole = ep.Network([*causes, ep.Variable("Y", ["no", "yes"], ["A", "B"], tables=[table(*c) for c in corners])])
    for target, evidence in ("Y", {}), ("A", {"Y": "yes"}), ("B", {"Y": "yes", "A": "no"}):
        assert dict(ep.query(network, target, evidence)) == dict(ep.query(whole, target, evidence, method="enumerate"))
    with pytest.raises(ep.InputError, match="'B' has no state 'yes'"):
        ep.Network([*causes, *ep.noisy_or("Y", {"B": 0.5})])
