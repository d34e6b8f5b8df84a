import pickle
import random

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob import CredalSet, Network, Variable
from exactprob.credal.transforms.entries import float_errors
from papers.example_network import example

TRANSFORMATIONS = [ep.dts, ep.binarization, ep.exact_binarization]
AWKWARD = {"zeros": 0.2, "shared": 0.3, "non_separate": 0.3, "vertices": (1, 3), "denominator": 20}


def second_state(row):
    return row.lower[1], row.upper[1]


def test_bits_follow_equations_5_and_6():
    network = Network([Variable("X", 4, rows=[[0.1, 0.2, 0.3, 0.4], [0.4, 0.4, 0.1, 0.1]])])
    bits = ep.binarization(network).network
    assert second_state(bits.row("X_b0")) == (mpq(1, 2), mpq(3, 5))
    assert second_state(bits.row("X_b1", {"X_b0": "0"})) == (mpq(1, 5), mpq(3, 4))
    assert second_state(bits.row("X_b1", {"X_b0": "1"})) == (mpq(1, 5), mpq(2, 3))


def test_a_vertex_that_rules_out_the_lower_bits_takes_no_part():
    bits = ep.binarization(Network([Variable("X", 4, rows=CredalSet.vacuous(4, [0, 3]))])).network
    assert [second_state(row) for row in bits["X_b1"].rows] == [(0, 0), (1, 1)]


def test_the_papers_example_has_controls_of_2_8_and_32_states_and_the_same_answers():
    network = example()
    controlled, names = ep.dts(network)
    assert [controlled[control].size for (control,) in names.controls.values()] == [2, 8, 32]
    assert (controlled["X3"].parents, controlled["X3_control"].parents) == (("X3_control",), ("X1", "X2"))
    before, after = ep.query(network, "X1", {"X3": "2"}), ep.exact_binarization(network).query("X1", {"X3": "2"})
    assert [(b.lower, b.upper, b.guarantee) for b in after.values()] == [
        (b.lower, b.upper, "tight") for b in before.values()
    ]


def test_a_shared_vertex_is_one_control_state():
    rows = [[[0.1, 0.9], [0.5, 0.5]], [[0.5, 0.5], [0.7, 0.3]]]
    network = Network([Variable("A", 2, rows=[0.5, 0.5]), Variable("B", 2, ["A"], rows)])
    assert ep.dts(network).network["B_control"].rows == (CredalSet.vacuous(3, [0, 1]), CredalSet.vacuous(3, [1, 2]))


@pytest.mark.parametrize("transform", TRANSFORMATIONS)
def test_results_are_ordinary_networks_and_maps_go_both_ways(transform):
    rng = random.Random(0)
    for _ in range(15):
        network = ep.random_network(3, shape="multi", states=(1, 5), seed=rng, **AWKWARD)
        result = transform(network)
        rebuilt = (
            Variable(n.name, n.states, n.parents, [r.vertices for r in n.rows] if n.parents else n.rows[0].vertices)
            for n in result.network.nodes
        )
        assert Network(rebuilt) == result.network
        joint = {node.name: rng.choice(node.states) for node in network.nodes}
        assert result.map.backward(result.map.forward(joint)) == joint
        assert pickle.loads(pickle.dumps(result)) == result


def test_binarization_contains_the_original_strong_extension():
    wider = 0
    for seed in range(15):
        network = ep.random_network(2, states=(2, 3), max_choices=8, seed=seed, **AWKWARD)
        original, binarized = ep.strong_extension(network), ep.binarization(network).strong_extension()
        assert original <= binarized
        wider += original != binarized
    assert wider


@pytest.mark.parametrize("transform", TRANSFORMATIONS)
def test_float_mode_is_close_to_exact_mode(transform):
    network = ep.random_network(4, shape="multi", states=(3, 5), seed=1, **AWKWARD)
    rounded = transform(network, mode="float").network
    assert rounded.is_float
    assert 0 < max(float_errors(transform(network).network, rounded).values()) < 1e-13


def test_float_mode_keeps_a_tiny_complement():
    network = Network([Variable("X", 2, rows=["1e-30", 1 - mpq(1, 10**30)])])
    assert ep.binarization(network, mode="float").network["X"].rows[0].vertices == ((1e-30, 1.0),)


@pytest.mark.parametrize("transform", TRANSFORMATIONS)
def test_new_names_avoid_the_old_ones(transform):
    names = ["X", "X_b0", "X_control", "X_control_b0", "X_b0_"]
    sets = [CredalSet.vacuous(3), *[[0.25, 0.75]] * 4]
    network = Network(Variable(name, 3 if name == "X" else 2, rows=row) for name, row in zip(names, sets, strict=True))
    assert transform(network).strong_extension() == ep.strong_extension(network)


def test_a_dummy_state_stands_for_nothing():
    names = ep.binarization(Network([Variable("X", 3, rows=[0.2, 0.3, 0.5])])).map
    with pytest.raises(ep.InputError, match="does not stand for a state of 'X'"):
        names.backward({"X_b0": "1", "X_b1": "1"})


@pytest.mark.parametrize("transform", [ep.dts, ep.exact_binarization])
def test_an_oversized_result_is_refused_before_it_is_built(transform):
    roots = [Variable(i, 2, rows=[0.5, 0.5]) for i in range(13)]
    rows = [[mpq(i, 2**13), 1 - mpq(i, 2**13)] for i in range(2**13)]
    with pytest.raises(ep.LimitError, match="the limit is"):
        transform(Network([*roots, Variable("X", 2, range(13), rows)]))


def test_wrong_arguments_raise():
    with pytest.raises(ep.InputError, match="did you mean 'float'"):
        ep.dts(example(), mode="flaot")
    with pytest.raises(TypeError, match="expected a Network"):
        ep.binarization("net.uai")
