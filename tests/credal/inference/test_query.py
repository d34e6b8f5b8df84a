import gc
import itertools
import math
import pickle
import random

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.credal.inference import arrays
from tests.credal.inference.cases import ends, possible_queries

RAIN = ep.Network(
    [
        ep.Variable("Rain", ["yes", "no"], rows={"yes": (0.4, 0.5), "no": (0.5, 0.6)}),
        ep.Variable("Grass", ["wet", "dry"], ["Rain"], rows=[[[0.8, 0.2], [0.9, 0.1]], [[0.1, 0.9], [0.2, 0.8]]]),
    ]
)


@pytest.mark.parametrize("method", ["auto", "enumerate", "2u", "l2u", "bin", "ls"])
@pytest.mark.parametrize("mode", ["exact", "certified"])
def test_known_posterior(method, mode):
    bounds = ep.query(RAIN, "Rain", {"Grass": "wet"}, method=method, mode=mode)["yes"]
    assert (bounds.lower, bounds.upper, bounds.quantity) == (mpq(8, 11), mpq(9, 10), "P(Rain = yes)")


def test_one_target_maps_states_and_several_map_variables():
    assert list(ep.query(RAIN, "Rain")) == ["yes", "no"]
    assert list(ep.query(RAIN, ["Rain"])) == ["Rain"]
    assert list(ep.query(RAIN)) == ["Rain", "Grass"]
    assert list(ep.query(RAIN, evidence={"Rain": "no"})) == ["Grass"]
    assert "maybe" not in ep.query(RAIN, "Rain")


def test_integers_stand_for_numeric_names():
    network = ep.Network([ep.Variable(3, 2, rows=[0.25, 0.75])])
    assert ep.query(network, 3)[1].lower == ep.query(network)[3][1].upper == mpq(3, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ep.query(RAIN, "rian"), ep.InputError, "did you mean 'Rain'"),
        (lambda: ep.query(RAIN, "Rain", {"Grass": "wett"}), ep.InputError, "did you mean 'wet'"),
        (lambda: ep.query(RAIN, method="GL2U"), ep.InputError, "did you mean 'gl2u'"),
        (lambda: ep.query(RAIN, mode="fast"), ep.InputError, "no mode 'fast'"),
        (lambda: ep.query(RAIN, []), ep.InputError, "nothing to answer"),
        (lambda: ep.query(RAIN, None, {"Rain": "no", "Grass": "wet"}), ep.InputError, "every variable is observed"),
        (lambda: ep.query(RAIN, time_limit=-1), ep.InputError, "at least 0"),
        (lambda: ep.query(RAIN, time_limit=math.nan), ep.InputError, "at least 0"),
        (lambda: ep.query(RAIN, max_iterations=5), ep.InputError, "does not iterate"),
        (lambda: ep.query(RAIN, time_limit="1"), TypeError, "must be a number"),
        (lambda: ep.query("rain.bif"), TypeError, "read_network"),
        (lambda: ep.query(RAIN, {"Rain": "yes"}), TypeError, "name or a list"),
        (lambda: ep.query(RAIN, "Rain", ["Grass"]), TypeError, "mapping"),
        (lambda: ep.query(RAIN, "Rain", {"Grass": True}), ep.InputError, "no state 'True'"),
        (lambda: ep.query(RAIN, "Rain")["yess"], KeyError, "did you mean 'yes'"),
        (lambda: ep.query(RAIN)["yes"], KeyError, r"result\[variable\]\[state\]"),
        (lambda: ep.query(ep.dts(RAIN, mode="float").network), ep.InputError, "use float mode"),
        (lambda: ep.probability(RAIN, "Rain"), TypeError, "map variables to states"),
        (lambda: ep.probability(RAIN, {}), ep.InputError, "names no variable"),
        (lambda: ep.probability(RAIN, {"Rain": "yes"}, metod="ls"), TypeError, "did you mean 'method'"),
        (lambda: ep.expectation(RAIN, "Rain", {"yes": 1}), ep.InputError, "no value for no"),
        (lambda: ep.expectation(RAIN, ["Rain", "Grass"], {"yes": 1}), ep.InputError, "2 states"),
        (lambda: ep.expectation(RAIN, "Rain", [1, 2]), TypeError, "mapping"),
        (lambda: ep.query(ep.random_network(40, shape="chain"), "X39", method="enumerate"), ep.LimitError, "auto"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("method", ["auto", "enumerate", "ls", "gl2u"])
def test_results_pickle_with_their_witnesses(method):
    result = ep.query(ep.random_network(3, states=3, max_choices=50), method=method)
    copy = pickle.loads(pickle.dumps(result))
    assert (ends(copy), copy.guarantee, copy.method) == (ends(result), result.guarantee, method)
    if method != "gl2u":
        assert copy["X2"]["0"].lower_witness.network() == result["X2"]["0"].lower_witness.network()


def test_arrays_are_dropped_with_their_network():
    gc.collect()
    before = len(arrays._kept)
    ep.query(ep.random_network(3, states=3))
    gc.collect()
    assert len(arrays._kept) == before


def expectations(network, function, evidence):
    """The posterior expectation of a function of the joint state, under each choice that allows the evidence."""
    choices = [(node.name, choice) for node in network.nodes for choice in node.choices()]
    joint = [dict(zip(network, s, strict=True)) for s in itertools.product(*(range(n.size) for n in network.nodes))]
    joint = [state for state in joint if network.state_indices(evidence).items() <= state.items()]
    rows = [{n.name: network.row_index(n.name, [s[p] for p in n.parents]) for n in network.nodes} for s in joint]
    for options in itertools.product(*(choice.options for _, choice in choices)):
        table = {
            (name, row): vertex
            for (name, choice), option in zip(choices, options, strict=True)
            for row, vertex in zip(choice.rows, option, strict=True)
        }
        masses = [math.prod(table[n, row[n]][s[n]] for n in network) for s, row in zip(joint, rows, strict=True)]
        if any(masses):
            yield sum(mass * function(state) for mass, state in zip(masses, joint, strict=True)) / sum(masses)


@pytest.mark.parametrize("seed", range(30))
def test_events_and_expectations_equal_sums_over_the_joint(seed):
    rng = random.Random(seed)
    (network, _, evidence), _ = next(possible_queries(range(10 * seed, 1000), max_choices=12, states=(2, 3)))
    names = rng.sample(list(network), 2)

    event = {name: rng.sample(network[name].states, rng.randint(1, 2)) for name in names}

    def holds(state):
        return all(str(state[name]) in event[name] for name in names)

    truth = list(expectations(network, holds, evidence))
    bounds = ep.probability(network, event, evidence)
    assert (bounds.lower, bounds.upper) == (min(truth), max(truth))
    assert list(bounds.lower_witness.network()) == list(network)
    for witness, value in (bounds.lower_witness, bounds.lower), (bounds.upper_witness, bounds.upper):
        assert list(expectations(witness.network(), holds, evidence)) == [value]

    values = {states: rng.randint(-9, 9) for states in itertools.product(*(network[name].states for name in names))}
    truth = list(expectations(network, lambda state: values[tuple(str(state[n]) for n in names)], evidence))
    for function in values, lambda *states: values[states]:
        bounds = ep.expectation(network, names, function, evidence)
        assert (bounds.lower, bounds.upper) == (min(truth), max(truth))


def test_a_joint_state_of_many_variables_needs_no_large_table():
    network = ep.random_network(40, shape="multi", states=3, vertices=2)
    bounds = ep.probability(network, dict.fromkeys(network, "0"))
    assert bounds.lower == math.prod(node.rows[0].lower[0] for node in network.nodes)
    assert bounds.upper == math.prod(node.rows[0].upper[0] for node in network.nodes)
