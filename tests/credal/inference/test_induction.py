import pickle
import random
from collections import Counter

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.credal import sets
from exactprob.credal.inference import dispatch, induction
from exactprob.credal.sets import UnlistedSet
from tests.credal.inference.cases import answer_or_none, random_query


def constrained(network, seed):
    """Some variables with the intervals around their rows, or with the inequalities of their rows."""
    rng, variables = random.Random(seed), []
    for node in rng.sample(network.nodes, 2):
        if node.is_separate:
            by_intervals = [ep.CredalSet.from_intervals(row.lower, row.upper) for row in node.rows]
            by_inequalities = [ep.CredalSet.from_inequalities(*row.inequalities()) for row in node.rows]
            variables.append(ep.Variable.like(node, rng.choice([by_intervals, by_inequalities])))
    return network.replace(*variables)


@pytest.mark.parametrize("may_list", [False, True])
def test_bounds_over_constraints_equal_those_over_their_vertices(monkeypatch, may_list):
    guarantees = Counter()
    for seed in range(40 if may_list else 100):
        network, target, evidence = random_query(seed, max_choices=60, states=(2, 3))
        listed = constrained(network, seed)
        with monkeypatch.context() as patch:
            patch.setattr(sets, "_MOST_LISTED_AT_ONCE", 0)
            patch.setattr(induction, "_FIRST_NODES", seed % 2 * 40)
            patch.setattr(dispatch, "_QUICK_INDUCTION_ENTRIES", seed % 3 * 10**6)
            patch.setattr(dispatch, "MAX_TABLE_ENTRIES", 10**6 * may_list)
            unlisted = constrained(network, seed)
            found = answer_or_none(unlisted, target, evidence)
        truth = answer_or_none(listed, target, evidence)
        assert unlisted == listed
        assert (found is None) == (truth is None)
        for state, bounds in (found or {}).items():
            guarantees[bounds.guarantee] += not unlisted.is_listed
            assert bounds.lower <= truth[state].lower <= bounds.inner[0]
            assert bounds.upper >= truth[state].upper >= bounds.inner[1]
            assert (bounds.guarantee == "tight") == (bounds.inner == (bounds.lower, bounds.upper))
            witness = bounds.upper_witness.network()
            assert ep.query(witness, target, evidence)[state].lower == bounds.inner[1]
            rows = [(a, b) for name in listed for a, b in zip(witness[name].rows, listed[name].rows, strict=False)]
            assert all(chosen.vertices[0] in row.vertices for chosen, row in rows)
    assert guarantees["tight"] > 30
    assert guarantees["bracket"] <= (0 if may_list else guarantees["tight"] / 10)


def test_a_widened_variable_of_50_states():
    plain = ep.Network(
        [
            ep.Variable("X", 50, rows=[mpq(1, 50)] * 50),
            ep.Variable("Y", 2, ["X"], rows=lambda x: [mpq(int(x), 50), 1 - mpq(int(x), 50)]),
        ]
    )
    network = ep.widen(plain, "1/100", ["X"])
    assert not network.is_listed
    assert ep.expectation(network, "X", int).lower == mpq(3 * sum(range(25)) + sum(range(25, 50)), 100)
    # The 24 likeliest other states take the rest of the spare mass.
    assert ep.query(network, "X", {"Y": "0"})["1"].lower == mpq(1, 3 * sum(range(25, 50)) + sum(range(25)))
    assert ep.probability(network, {"Y": "0"}, {"X": "10"}).upper == mpq(1, 5)
    assert pickle.loads(pickle.dumps(network)) == network == ep.parse_network(ep.network_text(network)[0])
    assert "by constraints" in network._repr_html_()


def test_72_states_under_inequalities():
    rows = [[int(state % 12 == k) for state in range(72)] for k in range(12)]
    rows += [[-int(state // 12 == k) for state in range(72)] for k in range(6)]
    row = ep.CredalSet.from_inequalities(rows, [mpq(1, 10)] * 12 + [mpq(-1, 10)] * 6)
    assert isinstance(row, UnlistedSet)
    assert [mpq(1, 72)] * 72 in row
    assert [1] + [0] * 71 not in row
    network = ep.Network([ep.Variable("X", 72, rows=row)])
    bounds = ep.expectation(network, "X", lambda x: int(x) // 12 + int(x) % 12)
    assert (bounds.lower, bounds.upper) == (mpq(15 + 45, 10), mpq(35 + 65, 10))
    assert ep.parse_network(ep.network_text(network)[0]) == network
    with pytest.raises(ep.InputError, match="no distribution"):
        ep.CredalSet.from_inequalities([*rows, [1] * 72], [mpq(1, 10)] * 12 + [mpq(-1, 10)] * 6 + [mpq(1, 2)])
