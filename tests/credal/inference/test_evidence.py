import json
import pickle

import numpy as np
import pytest
from gmpy2 import mpq

import exactprob as ep
from tests.credal.joints import expectations, posteriors, random_evidence, small_network

SWITCH = ep.Network(
    [
        ep.Variable("On", ["False", "True"], rows=[0.5, 0.5]),
        ep.Variable("Level", ["0.5", "1.0", "2"], ["On"], rows=[[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]]),
    ]
)


def test_every_kind_of_evidence_and_intervention_equals_enumeration():
    impossible = 0
    for seed in range(120):
        rng, network = small_network(seed)
        evidence, target = random_evidence(rng, network), rng.choice(list(network))
        do = {name: rng.choice(network[name].states) for name in rng.sample(list(network), rng.choice([0, 0, 1, 2]))}
        if not (truth := posteriors(network, evidence, do)):
            impossible += 1
            with pytest.raises(ep.ImpossibleEvidenceError):
                ep.query(network, target, evidence, do=do)
            continue
        for state, bounds in ep.query(network, target, evidence, do=do).items():
            chances = expectations(network, truth, lambda world: world[target] == state)  # noqa: B023
            assert (bounds.lower, bounds.upper) == (min(chances), max(chances))
        assert ep.query(bounds.lower_witness.network(), target, evidence)[state].lower == bounds.lower
        event = {name: rng.choice(network[name].states) for name in rng.sample(list(network), 2)}
        chances = expectations(network, truth, lambda world: event.items() <= world.items())  # noqa: B023
        bounds = ep.probability(network, event, evidence, do=do)
        assert (bounds.lower, bounds.upper) == (min(chances), max(chances))
    assert 2 < impossible < 30


def test_a_sum_of_parts_equals_enumeration():
    for seed in range(60):
        rng, network = small_network(seed, zeros=0)
        evidence = random_evidence(rng, network)
        slopes = {tuple(rng.sample(list(network), rng.randint(1, 2))): rng.randint(-2, 2) for _ in range(3)}
        parts = {names: lambda *s, k=k: k * int(s[0]) * (1 + int(s[-1])) - 1 for names, k in slopes.items()}

        def total(world, parts=parts):
            return sum(part(*map(world.get, names)) for names, part in parts.items())

        if values := expectations(network, posteriors(network, evidence), total):
            bounds = ep.expectation(network, None, ep.Sum(parts), evidence)
            assert (bounds.lower, bounds.upper) == (min(values), max(values))


@pytest.mark.parametrize(("given", "state"), [(True, "True"), (np.True_, "True"), ("TRUE", "True"), ([False], "False")])
def test_a_truth_value_is_the_state_that_spells_it(given, state):
    assert ep.query(SWITCH, "Level", {"On": given}).evidence == {"On": state}


@pytest.mark.parametrize(("given", "state"), [(1.0, "1.0"), (1, "1.0"), (np.float32(0.5), "0.5"), (2.0, "2")])
def test_a_number_is_the_state_that_spells_it(given, state):
    assert ep.query(SWITCH, "On", {"Level": given}).evidence == {"Level": state}


def test_a_row_of_a_data_frame_is_evidence():
    pandas = pytest.importorskip("pandas")
    row = pandas.DataFrame({"On": [True], "Level": [1.0]}).iloc[0]
    assert ep.query(SWITCH, "On", row[["Level"]])["True"].lower == mpq(2, 7)
    assert ep.probability(SWITCH, row).lower == mpq(1, 20)
    assert ep.expectation(SWITCH, "On", pandas.Series({True: 4, False: 2})).lower == 3


def test_results_say_what_was_given():
    evidence = {"Level": ep.Likelihood({2: 0, 0.5: (0.1, 0.2), 1: 1}), "On": ep.MISSING}
    result = pickle.loads(pickle.dumps(ep.query(SWITCH, None, evidence, do={"On": True})))
    assert list(result) == ["Level"]
    assert "Given do(On = True), Level with likelihood (0.5: 0.1 to 0.2, 1.0: 1, 2: 0), On missing." in str(result)
    document = json.loads(result.to_json())
    assert (document["do"], document["given"]["On"]) == ({"On": "True"}, None)
    assert document["given"]["Level"]["0.5"] == ["1/10", "1/5"]


@pytest.mark.parametrize(
    ("evidence", "error", "message"),
    [
        (lambda: {"On": []}, ep.InputError, "no states"),
        (lambda: {"On": 1}, ep.InputError, "no state '1'"),
        (lambda: {"On": float("nan")}, ep.InputError, "leave the variable out"),
        (lambda: {"On": {"True": 1}}, TypeError, "Likelihood"),
        (lambda: {"On": ep.Likelihood({"True": 1})}, ep.InputError, "'False' has no weight"),
        (lambda: {"On": ep.Likelihood({"True": 0, "False": 0})}, ep.InputError, "positive weight"),
        (lambda: {"On": ep.Likelihood({"True": (2, 1), "False": 1})}, ep.InputError, "lower, upper"),
        (lambda: {"Level": [0.5, 2], "On": ep.Likelihood([1, 2])}, TypeError, "map each state"),
    ],
)
def test_mistakes_in_evidence_are_named(evidence, error, message):
    with pytest.raises(error, match=message):
        ep.query(SWITCH, "Level", evidence())


def test_impossible_evidence_is_named_as_it_was_given():
    with pytest.raises(ep.ImpossibleEvidenceError, match=r"Level in \{0.5, 2\}"):
        ep.query(SWITCH, "On", {"Level": [0.5, 2]}, do={"Level": 1})
