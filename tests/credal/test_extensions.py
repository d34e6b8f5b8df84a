from itertools import product
from math import prod

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob import CredalSet, Network, Variable
from exactprob.exact.geometry.polytopes import extreme_points

AWKWARD = {"zeros": 0.25, "non_separate": 0.4, "vertices": (2, 3), "denominator": 6, "max_choices": 40}


def every_joint(network):
    """Eq. 1 for every choice of vertices, with nothing skipped."""
    tables = [node.tables or list(product(*(row.vertices for row in node.rows))) for node in network.nodes]
    assignments = [dict(zip(network, s, strict=True)) for s in product(*(range(n.size) for n in network.nodes))]
    for chosen in product(*tables):
        yield tuple(
            prod(
                table[network.row_index(node.name, [states[p] for p in node.parents])][states[node.name]]
                for node, table in zip(network.nodes, chosen, strict=True)
            )
            for states in assignments
        )


def dot(coefficients, point):
    return sum(a * b for a, b in zip(coefficients, point, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_vertices_and_marginals_match_plain_enumeration(seed):
    network = ep.random_network(3, shape="multi", states=(2, 3), seed=seed, **AWKWARD)
    network = Network(reversed(network.nodes))
    extension = ep.strong_extension(network)
    assert sorted(extension.vertices) == sorted(extreme_points(every_joint(network)))
    assert ep.strong_extension(network, ["X0", "X2"]).vertices == extension.marginal(["X0", "X2"]).vertices
    assert ep.strong_extension(network, ["X0", "X2"]) == extension.marginal(["X2", "X0"])


def test_a_failed_inclusion_comes_with_a_vertex_and_an_inequality():
    failures = 0
    for seed in range(20):
        one = ep.random_network(2, states=2, vertices=2, seed=seed)
        first, second = (ep.strong_extension(n, ["X1"]) for n in (one, ep.random_sets(one, seed=seed + 100)))
        low, high = first.bounds("X1")["0"]
        inside = second.bounds("X1")["0"][0] <= low and high <= second.bounds("X1")["0"][1]
        assert (first <= second) == inside
        if separation := first.outside(second):
            vertex, (coefficients, bound) = separation
            assert vertex in first.vertices
            assert dot(coefficients, vertex) > bound >= max(dot(coefficients, point) for point in second.points)
            failures += 1
    assert 0 < failures < 20


def test_inner_points_do_not_affect_equality():
    tables = [[[p, 1 - p], [0.5, 0.5]] for p in (0, 0.25, 1)]
    root = Variable("A", 2, rows=[0.5, 0.5])
    whole = Network([root, Variable("B", 2, ["A"], tables=tables)])
    separate = Network([root, Variable("B", 2, ["A"], [CredalSet.vacuous(2), [0.5, 0.5]])])
    assert ep.strong_extension(whole) == ep.strong_extension(separate)
    assert len(ep.strong_extension(whole).vertices) == 2


def test_choices_in_impossible_contexts_cost_nothing():
    root = Variable("A", 40, rows=[1] + [0] * 39)
    network = Network([root, Variable("B", 2, ["A"], [CredalSet.vacuous(2)] * 40)])
    assert [vertex[:2] for vertex in ep.strong_extension(network).vertices] == [(0, 1), (1, 0)]


def test_the_marginal_at_the_end_of_a_long_chain():
    network = ep.random_network(30, shape="chain", seed=1)
    bounds = ep.query(network, "X29", method="2u")["0"]
    assert [vertex[0] for vertex in ep.strong_extension(network, ["X29"]).vertices] == [bounds.lower, bounds.upper]


def test_posteriors_range_over_the_distributions_that_allow_the_evidence():
    rows = [CredalSet.vacuous(2), [1, 0]]
    extension = ep.strong_extension(Network([Variable("A", 2, rows=[0.3, 0.7]), Variable("B", 2, ["A"], rows)]))
    assert extension.bounds("A", {"B": "1"})["0"] == (1, 1)
    assert extension.bounds("A", {"B": "0"})["0"] == (0, mpq(3, 10))
    with pytest.raises(ep.ImpossibleEvidenceError):
        extension.bounds("B", {"A": "1", "B": "1"})


@pytest.mark.parametrize("options", [{"nodes": 40}, {"nodes": 3, "states": 4, "vertices": 4, "shape": "multi"}])
def test_too_many_states_or_vertices_are_refused(options):
    with pytest.raises(ep.LimitError, match="the strong extension has"):
        ep.strong_extension(ep.random_network(**options))


def test_only_sets_on_the_same_states_are_compared():
    small, large = (ep.strong_extension(ep.random_network(1, states=size)) for size in (2, 3))
    assert small != large
    with pytest.raises(ep.InputError, match="differ in their variables or states"):
        small.outside(large)
