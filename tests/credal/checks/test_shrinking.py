import pytest
from hypothesis import given, settings

import exactprob as ep
from exactprob.credal.checks.strategies import credal_sets, networks
from exactprob.support.progress import TimeLimitError


@pytest.mark.parametrize("seed", range(5))
def test_every_candidate_is_a_valid_network_with_what_must_stay(seed):
    def fails(candidate):
        assert ep.parse_network(ep.network_text(candidate)[0]) == candidate
        assert "2" in candidate["X3"].states
        assert all(1000 % entry.denominator == 0 for n in candidate.nodes for d in n.distributions() for entry in d)
        return any(len(node.parents) > 1 for node in candidate.nodes)

    network = ep.random_network(6, shape="multi", states=3, non_separate=0.5, seed=seed)
    assert len(ep.shrink_network(network, fails, keep={"X3": ["2"]})) <= 4


def test_a_large_network_shrinks_in_few_attempts():
    attempts = []

    def fails(candidate):
        attempts.append(len(candidate))
        return "X500" in candidate

    assert list(ep.shrink_network(ep.random_network(1000), fails)) == ["X500"]
    assert len(attempts) < 100


def test_the_time_limit_leaves_the_smallest_so_far():
    def fails(candidate):
        if len(candidate) < 3:
            raise TimeLimitError("out of time")
        return True

    assert 3 <= len(ep.shrink_network(ep.random_network(20), fails)) < 20


@settings(max_examples=30)
@given(credal_sets(4, max_vertices=2))
def test_drawn_sets_respect_their_sizes(drawn):
    assert (drawn.size, len(drawn.vertices) <= 2) == (4, True)


@settings(max_examples=40)
@given(networks(max_nodes=6, max_states=2, max_parents=3, max_choices=32, shape="polytree"))
def test_2u_holds_on_drawn_polytrees(network):
    assert network.choice_count() <= 32
    assert ep.verify("2u", network)


@settings(max_examples=40)
@given(networks(max_nodes=3, max_choices=50, non_separate=True))
def test_theorem_1_holds_on_drawn_networks(network):
    assert ep.verify("theorem-1", network)
