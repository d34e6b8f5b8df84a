import random

import pytest
from gmpy2 import mpq, mpz

import exactprob as ep
from exactprob import CredalSet, Network, Variable
from exactprob.credal.inference.messages import propagation
from exactprob.credal.inference.messages.arithmetic import _less_by_leading_bits
from papers.standard_networks import credal_version
from tests.credal.inference.plain_l2u import plain_l2u

AWKWARD = {"zeros": 0.2, "deterministic": 0.15, "vertices": (1, 2), "denominator": 10, "max_choices": 64}


def between(low, high):
    """The set in which the first of two states has a probability between the bounds."""
    return CredalSet.from_intervals([low, 0], [high, 1])


def ends(bounds):
    return bounds.lower, bounds.upper


def table(network, targets, evidence, **options):
    try:
        result = ep.query(network, targets, evidence, **options)
    except ep.ImpossibleEvidenceError:
        return None
    return [end for name in targets for state in network[name].states for end in ends(result[name][state])]


def random_evidence(rng, network, most):
    return {node.name: rng.choice(node.states) for node in rng.sample(network.nodes, rng.randint(0, most))}


@pytest.mark.parametrize("arithmetic", ["exact", "float", "logarithms"])
def test_2u_equals_enumeration_for_any_set_of_targets(arithmetic, monkeypatch):
    if arithmetic == "logarithms":
        monkeypatch.setattr(propagation, "Floats", propagation.Logarithms)
    rng, impossible = random.Random(1), 0
    for _ in range(150):
        network = ep.random_network(rng.randint(3, 8), max_parents=4, seed=rng, **AWKWARD)
        evidence, targets = random_evidence(rng, network, 3), rng.sample(list(network), rng.randint(1, 3))
        truth = table(network, targets, evidence, method="enumerate")
        impossible += truth is None
        if arithmetic == "exact" or truth is None:
            assert (
                table(network, targets, evidence, method="2u", mode=arithmetic.replace("logarithms", "float")) == truth
            )
        else:
            found = table(network, targets, evidence, method="2u", mode="float")
            assert found == pytest.approx(list(map(float, truth)), rel=1e-12, abs=0)
    assert 5 < impossible < 75


def test_a_candidate_of_zero_over_zero_is_dropped():
    network = Network([Variable("A", 2, rows=between(0.3, 1)), Variable("B", 2, ["A"], [between(0, 1), [1, 0]])])
    assert ends(ep.query(network, "A", {"B": "1"}, method="2u")["0"]) == (1, 1)


def test_evidence_below_the_target():
    rows = [between(0.8, 0.9), between(0.1, 0.2)]
    network = Network([Variable("A", 2, rows=between(0.4, 0.5)), Variable("B", 2, ["A"], rows)])
    result = ep.query(network, "A", {"B": "0"}, method="2u")
    assert ends(result["0"]) == (mpq(8, 11), mpq(9, 10))
    assert (result.guarantee, result.iterations, result.converged) == ("tight", 1, True)


@pytest.mark.parametrize("method", ["2u", "l2u", "bin", "gl2u"])
def test_impossible_evidence_is_noticed_far_from_the_target(method):
    copy = [[1, 0], [0, 1]]
    network = Network(
        [
            Variable("Target", 2, rows=between(0.1, 0.2)),
            Variable("A", 2, rows=between(0.1, 0.2)),
            Variable("B", 2, ["A"], copy),
            Variable("C", 2, ["A"], copy),
        ]
    )
    with pytest.raises(ep.ImpossibleEvidenceError):
        ep.query(network, "Target", {"B": "0", "C": "1"}, method=method)


def test_l2u_reaches_the_fixed_point_of_the_plain_equations():
    rng = random.Random(2)
    for _ in range(6):
        network = ep.random_network(6, shape="multi", seed=rng)
        evidence = {"X5": rng.randrange(2), "X3": rng.randrange(2)}
        expected = plain_l2u(network, evidence, 60)
        for mode in ("exact", "float"):
            result = ep.query(network, None, evidence, method="l2u", mode=mode)
            assert (result.converged, result.guarantee) == (True, "none")
            for name in result:
                assert tuple(map(float, ends(result[name]["1"]))) == pytest.approx(expected[name], abs=1e-7)


def test_a_run_that_is_cut_short_or_rounded_says_so():
    network = ep.random_network(12, shape="multi", arcs=24, vertices=1, seed=3)
    evidence = {"X11": "0", "X10": "1"}
    short = ep.query(network, "X0", evidence, method="l2u", max_iterations=1)
    assert (short.iterations, short.converged) == (1, False)
    assert "had not settled" in short.notes[0]
    full = ep.query(network, "X0", evidence, method="l2u")
    assert full.converged
    assert "rounded to 64 significant bits" in full.notes[0]


def test_a_deep_chain_is_exact_and_needs_no_recursion():
    length, step = 1500, [between("9/10", "19/20"), between("1/10", "1/5")]
    chain = [Variable("0", 2, rows=[0.5, 0.5]), *(Variable(i, 2, [i - 1], step) for i in range(1, length))]
    lower = mpq(1, 2)
    for _ in range(length - 1):
        lower = lower * mpq(9, 10) + (1 - lower) / 10
    assert ep.query(Network(chain), str(length - 1), method="2u")["0"].lower == lower
    question = Network(chain), [str(length - 2)], {str(length - 1): "0", "0": "1"}
    exact = table(*question, method="2u")
    assert table(*question, method="2u", mode="float") == pytest.approx(list(map(float, exact)), rel=1e-12)


def test_exact_messages_are_let_go_and_limited(monkeypatch):
    monkeypatch.setattr(propagation, "MAX_MESSAGE_BYTES", 20_000)
    network = ep.random_network(300, shape="chain", seed=0)
    assert ep.query(network, "X150", {"X299": "0", "X0": "1"}, method="2u").guarantee == "tight"
    with pytest.raises(ep.LimitError, match="fewer targets"):
        ep.query(network, method="2u")


def test_long_products_are_compared_correctly_by_their_leading_bits():
    rng = random.Random(6)
    for _ in range(2000):
        a, b, c = (mpz(rng.getrandbits(rng.choice([1, 63, 64, 200, 201])) + 1) for _ in range(3))
        d = max(0, a * b // c + rng.choice([-1, 0, 1]) * (a * b // c >> rng.choice([0, 59, 60, 61, 62, 63, 500])))
        assert _less_by_leading_bits(a, b, c, mpz(d)) == (a * b < c * d)


def test_a_probability_below_the_range_of_floats_is_not_called_impossible():
    tiny = mpq(1, 10**400)
    network = Network([Variable("A", 2, rows=[tiny, 1 - tiny]), Variable("B", 2, ["A"], [[0.5, 0.5], [0, 1]])])
    assert ends(ep.query(network, "A", {"B": "0"}, method="2u")["0"]) == (1, 1)
    with pytest.raises(ep.LimitError, match="underflows"):
        ep.query(network, "A", {"B": "0"}, method="2u", mode="float")


def test_a_message_with_too_many_corners_is_refused():
    network = Network([Variable("X", 5000, rows=[mpq(1, 5000)] * 5000)])
    with pytest.raises(ep.LimitError, match="corners"):
        ep.query(network, method="bin", mode="float")


def test_overwhelming_evidence_on_both_sides_cancels_in_floats():
    sensor = [[0.999, 0.001], [0.001, 0.999]]
    variables = [Variable("A", 2, rows=between(0.2, 0.3)), Variable("B", 2, ["A"], [[1, 0], [0, 1]])]
    variables += [Variable(f"{parent}{i}", 2, [parent], sensor) for parent in "AB" for i in range(400)]
    evidence = {f"{parent}{i}": state for parent, state in ("A0", "B1") for i in range(400)}
    network = Network(variables)
    assert ends(ep.query(network, "A", evidence, method="2u")["0"]) == (mpq(1, 5), mpq(3, 10))
    assert ends(ep.query(network, "A", evidence, method="2u", mode="float")["0"]) == pytest.approx((0.2, 0.3))


@pytest.mark.parametrize("method", ["bin", "gl2u"])
@pytest.mark.parametrize("weights", [["1"], ["1/2", "1/3", "1/6"], ["1/10", "2/5", "3/10", "1/5"]])
def test_a_state_is_read_as_a_joint_event_of_its_bits(method, weights):
    result = ep.query(Network([Variable("X", len(weights), rows=weights)]), "X", method=method)
    assert [ends(bounds) for bounds in result.values()] == [(mpq(weight), mpq(weight)) for weight in weights]


def test_bin_reads_a_root_as_the_true_bounds_of_its_binarization():
    for seed in range(20):
        network = ep.random_network(1, states=(3, 4), vertices=3, zeros=0.2, seed=seed)
        expected = ep.binarization(network).strong_extension().bounds("X0")
        assert {state: ends(b) for state, b in ep.query(network, "X0", method="bin").items()} == expected


@pytest.mark.parametrize("method", ["bin", "gl2u"])
def test_bounds_from_bits_are_coherent_and_agree_in_both_modes(method):
    rng = random.Random(4)
    for _ in range(25):
        network = ep.random_network(3, shape="multi", states=(2, 5), non_separate=0.3, seed=rng, **AWKWARD)
        evidence, options = random_evidence(rng, network, 1), {"method": method, "max_iterations": 2}
        exact = table(network, list(network), evidence, **options)
        if exact is None:
            assert table(network, list(network), evidence, method="enumerate") is None
            continue
        found = table(network, list(network), evidence, mode="float", **options)
        assert found == pytest.approx(list(map(float, exact)), abs=1e-9)
        assert all(0 <= low <= high <= 1 for low, high in zip(exact[::2], exact[1::2], strict=True))
        assert sum(exact[::2]) <= len(network) <= sum(exact[1::2])


@pytest.mark.parametrize("method", ["l2u", "bin", "gl2u"])
def test_loopy_methods_call_evidence_impossible_exactly_when_it_is(method):
    rng, impossible = random.Random(5), 0
    for _ in range(60):
        options = AWKWARD | {"deterministic": 0.7, "states": 2 if method == "l2u" else (2, 3)}
        network = ep.random_network(5, shape="multi", seed=rng, **options)
        evidence = {name: rng.choice(network[name].states) for name in ("X3", "X4")}
        truth = table(network, ["X0"], evidence, method="enumerate")
        impossible += truth is None
        assert (table(network, ["X0"], evidence, method=method, mode="float", max_iterations=3) is None) == (not truth)
    assert 10 < impossible < 50


def test_whole_tables_rule_out_2u_and_leave_bin_outer():
    tables = [[[0.9, 0.1], [0.1, 0.9]], [[0.1, 0.9], [0.9, 0.1]]]
    network = Network([Variable("A", 2, rows=[0.5, 0.5]), Variable("B", 2, ["A"], tables=tables)])
    with pytest.raises(ep.InputError, match=r"'B' is not separately specified; use method auto"):
        ep.query(network, "B", method="2u")
    assert ends(ep.query(network, "B")["0"]) == (mpq(1, 2), mpq(1, 2))
    wide = ep.query(network, "B", method="bin")
    assert (ends(wide["0"]), wide.guarantee) == ((mpq(1, 10), mpq(9, 10)), "outer")


@pytest.mark.parametrize(
    ("options", "method", "message"),
    [({"shape": "multi"}, "2u", "has a loop; .* l2u"), ({"states": 3}, "l2u", "has 3 states; .* gl2u")],
)
def test_a_method_that_does_not_apply_names_one_that_does(options, method, message):
    with pytest.raises(ep.InputError, match=message):
        ep.query(ep.random_network(5, **options), method=method)


def test_gl2u_answers_for_all_of_alarm():
    result = ep.query(credal_version("alarm", 4, seed=0), method="gl2u", mode="float")
    assert len(result) == 37
    assert all(0 < bounds.lower <= bounds.upper < 1 for states in result.values() for bounds in states.values())
