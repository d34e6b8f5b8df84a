import os
import pickle
from dataclasses import replace

import pytest

import exactprob as ep
from exactprob import CredalSet, Network
from exactprob.credal.checks import claims


@pytest.mark.parametrize("claim", ["theorem-1", "lemma-1", "dts", "binarization-outer", "2u"])
def test_true_claims_hold(claim):
    verdict = ep.verify(claim, random=30, seed=7)
    assert (verdict.holds, verdict.passed) == (True, 30)


@pytest.mark.parametrize(("claim", "most_variables"), [("binarization-exact", 2), ("l2u-exact", 4)])
def test_false_claims_get_small_counterexamples(claim, most_variables):
    verdict = ep.verify(claim)
    assert not verdict
    assert len(verdict.counterexample) <= most_variables
    assert ep.verify(claim, verdict.counterexample, shrink=False).fault == verdict.fault
    assert pickle.loads(pickle.dumps(verdict)) == verdict


def test_random_networks_may_have_many_states():
    assert ep.verify("lemma-1", random=3, nodes=1, states=300)


def with_rows(transform, change):
    def broken(network):
        result, names = transform(network)
        nodes = (replace(node, rows=tuple(map(change, node.rows))) for node in result.nodes)
        return ep.Transformed(Network.trusted(nodes), names)

    return broken


def narrowed(row):
    return CredalSet(row.vertices[:1])


def widened(row):
    return CredalSet([*row.vertices, [1] + [0] * (row.size - 1)])


@pytest.mark.parametrize(
    ("claim", "name", "change"),
    [
        ("theorem-1", "exact_binarization", narrowed),
        ("theorem-1", "exact_binarization", widened),
        ("dts", "dts", narrowed),
        ("dts", "dts", widened),
        ("lemma-1", "binarization", narrowed),
        ("lemma-1", "binarization", widened),
        ("binarization-outer", "binarization", narrowed),
    ],
)
def test_a_broken_transformation_is_caught(claim, name, change, monkeypatch):
    monkeypatch.setattr(claims, name, with_rows(getattr(claims, name), change))
    assert len(ep.verify(claim, nodes=1, states=4).counterexample) == 1


def test_a_network_that_is_too_large_is_no_pass():
    verdict = ep.verify("theorem-1", [ep.random_network(2), ep.random_network(40)])
    assert (verdict.holds, verdict.passed, list(verdict.unchecked), verdict.counterexample) == (False, 1, [1], None)


def test_a_predicate_gets_the_same_search_and_shrinking():
    def has_no_collider(network):
        return all(len(node.parents) < 2 for node in network.nodes)

    verdict = ep.verify(has_no_collider, nodes=8, states=4)
    assert str(verdict).startswith("has_no_collider is false")
    assert verdict.counterexample.is_binary
    assert verdict.counterexample.is_precise
    assert sorted(len(node.parents) for node in verdict.counterexample.nodes) == [0, 0, 2]


def test_a_failed_assertion_is_a_counterexample_and_other_errors_are_not():
    def third_is_precise(network):
        assert network["X2"].is_precise, "X2 is imprecise"
        return True

    verdict = ep.verify(third_is_precise, nodes=(4, 4))
    assert list(verdict.counterexample) == ["X2"]
    assert "X2 is imprecise" in verdict.fault
    with pytest.raises(ZeroDivisionError):
        ep.verify(lambda network: 1 / 0)
    with pytest.raises(TypeError, match="returned a tuple"):
        ep.verify(lambda network: (False, "why"))


def test_workers_do_not_change_the_verdict(scheduler):
    def is_small(network):
        return sum(node.entry_count for node in network.nodes) < 120

    alone = ep.verify(is_small, seed=1)
    assert alone.passed
    assert ep.verify(is_small, seed=1, jobs=2) == alone
    assert ep.verify(is_small, seed=1, scheduler=scheduler) == alone


def test_a_network_that_kills_its_worker_is_unchecked():
    verdict = ep.verify(lambda network: len(network) > 1 or os._exit(1), map(ep.random_network, (2, 1, 3)), jobs=1)
    assert (verdict.holds, verdict.passed, list(verdict.unchecked)) == (False, 2, [1])


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (["theorem1"], {}, ep.InputError, "did you mean 'theorem-1'"),
        (["dts"], {"random": 0}, ep.InputError, "nothing to check"),
        (["dts", []], {}, ep.InputError, "nothing to check"),
        (["dts", ep.random_network(2)], {"nodes": 3}, ep.InputError, "only random networks"),
        (["2u", ep.random_network(40, shape="multi")], {}, ep.InputError, "binary polytrees, but the graph has a loop"),
        (["dts"], {"sates": 3}, TypeError, "sates"),
        (["dts", "net.uai"], {}, TypeError, "expected a Network"),
    ],
)
def test_bad_requests(arguments, options, error, message):
    with pytest.raises(error, match=message):
        ep.verify(*arguments, **options)


def test_a_claim_may_only_assert_and_impossible_evidence_is_skipped():
    def ordered(network):
        found = ep.query(network, network.order[0], {network.order[-1]: "0"})["0"]
        assert found.lower <= found.upper

    verdict = ep.verify(ordered, random=30, nodes=2, zeros=0.6)
    assert verdict and verdict.skipped and verdict.passed + verdict.skipped == 30
    assert f"{verdict.skipped} with impossible evidence" in str(verdict)
    assert not ep.verify(ordered, ep.Network([ep.Variable("A", 2, rows=[0, 1])]))
    with pytest.raises(TypeError, match="returned a generator"):
        ep.verify(lambda network: (False for _ in network), random=1)
