import csv
import itertools
import pickle

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.search import orders, targets, truncation
from exactprob.credal.inference.search.solver import least_beside
from exactprob.exact.elimination import tree as elimination
from tests.credal.inference.cases import answer_or_none, cut_off, ends, narrow_query, possible_queries, random_query


def assert_attained(result, target, evidence):
    for state, bounds in result.items():
        for witness, value in zip((bounds.lower_witness, bounds.upper_witness), bounds.inner, strict=True):
            assert ep.query(witness.network(), target, evidence, method="enumerate")[state].lower == value


def test_auto_equals_enumeration_and_its_witnesses_attain_it(strategy):
    for seed in range(120):
        network, target, evidence = narrow_query(seed) if seed % 2 else random_query(seed)
        truth = answer_or_none(network, target, evidence, method="enumerate")
        result = answer_or_none(network, target, evidence)
        assert (result is None) == (truth is None), seed
        if result is not None:
            assert (result.guarantee, ends(result)) == ("tight", ends(truth)), seed
            assert_attained(result, target, evidence)


def test_float_mode_is_near_the_truth_and_claims_nothing(strategy):
    for asked, truth in possible_queries(range(200, 240)):
        result = ep.query(*asked, mode="float")
        assert result.guarantee == "none"
        assert ends(result) == pytest.approx(list(map(float, ends(truth))), abs=1e-12)


@pytest.mark.parametrize("method", ["auto", "ls"])
def test_float_mode_keeps_the_digits_of_a_tiny_upper_bound(method):
    rows = [[[k * mpq(1, 10**20), 0.5, mpq(1, 2) - k * mpq(1, 10**20)] for k in pair] for pair in ((1, 2), (3, 5))]
    network = ep.Network([ep.Variable("A", 2, rows=[[0.9, 0.1], [0.5, 0.5]]), ep.Variable("B", 3, ["A"], rows)])
    bounds = ep.query(network, "B", method=method, mode="float")["0"]
    assert (bounds.lower, bounds.upper) == pytest.approx((1.2e-20, 3.5e-20), rel=1e-12, abs=0)


def assert_brackets(result, truth):
    for name, states in truth.bounds.items():
        for state, true in states.items():
            bounds = result.bounds[name][state]
            for value, number in (bounds.lower_value, true.lower), (bounds.upper_value, true.upper):
                assert number in value if isinstance(value, ep.Enclosure) else number == value.number


def test_brackets_cut_off_at_any_point_hold_the_truth(strategy):
    narrowed = 0
    for asked, truth in possible_queries(range(300, 312), vertices=3, states=3):
        for step in itertools.count():
            if (result := cut_off(int(1.5**step), *asked)) is None:
                continue
            assert_brackets(result, truth)
            if result.guarantee == "tight":
                break
            assert "time limit" in result.notes[-1]
            narrowed += any(0 < b.lower < b.inner[0] for b in result.values())
            if step % 4 == 0:
                assert_attained(result, *asked[1:])
    assert narrowed


def test_targets_that_the_deadline_leaves_out_have_vacuous_brackets():
    network = ep.random_network(4, states=3, max_choices=200)
    result = next(filter(None, (cut_off(reports, network) for reports in itertools.count())))
    assert_brackets(result, ep.query(network, method="enumerate"))
    assert (result["X3"]["0"].lower, result["X3"]["0"].upper, result["X3"]["0"].inner) == (0, 1, None)


@pytest.mark.parametrize("largest", [1, 10, 100])
@pytest.mark.parametrize("too_large", ["relaxation", "elimination"])
def test_truncated_outer_bounds_hold_the_truth(monkeypatch, largest, too_large):
    cases = list(possible_queries(range(400, 425), zeros=0, deterministic=0, shape="multi"))
    monkeypatch.setattr(truncation, "_LARGEST_TABLE", largest)
    if too_large == "relaxation":
        monkeypatch.setattr(orders, "MAX_RELAXATION_ENTRIES", 0)
        monkeypatch.setattr(targets, "MAX_RELAXATION_ENTRIES", 0)
    else:
        monkeypatch.setattr(elimination, "MAX_EXACT_ENTRIES", 0)
    results = [(ep.query(*asked), truth) for asked, truth in cases]
    for result, truth in results:
        assert_brackets(result, truth)
    assert sum(result.guarantee == "bracket" for result, _ in results) > 10


def test_large_treewidth_gives_outer_bounds_or_says_why_not():
    network = ep.random_network(120, shape="multi", states=4, arcs=340)
    result = ep.query(network, "X119")
    assert result.guarantee == "bracket"
    assert 0 < result["0"].lower < result["0"].upper < 1
    assert "treewidth" in result.notes[-1]
    assert "gl2u" in result.notes[-1]
    for options in {"mode": "float"}, {"method": "ls"}:
        with pytest.raises(ep.LimitError, match=r"treewidth.*gl2u"):
            ep.query(network, "X119", **options)


@pytest.mark.parametrize("scale", [mpq(1, 10**30), mpq(1, 10**400)])
def test_vertices_that_floats_cannot_tell_apart(strategy, scale):
    def squeezed(node):
        rows = [[[mpq(1, 3) + scale * (p - mpq(1, 3)) for p in vertex] for vertex in row.vertices] for row in node.rows]
        return ep.Variable(node.name, node.states, node.parents, rows if node.parents else rows[0])

    for seed in range(4):
        wide = ep.random_network(4, shape="multi", states=3, max_choices=128, seed=seed)
        asked = ep.Network(map(squeezed, wide.nodes)), "X1", {"X3": "0"}
        assert ends(ep.query(*asked)) == ends(ep.query(*asked, method="enumerate"))


def test_evidence_whose_probability_underflows(strategy):
    tiny = mpq(1, 10**200)
    rows = [[[k * tiny, 1 - k * tiny] for k in pair] for pair in ((1, 2), (3, 5), (2, 7))]
    rows[0] = [[mpq(1, 2), mpq(1, 2)], [tiny, 1 - tiny]]
    root = ep.Variable("A", 3, rows=[[0.2, 0.3, 0.5], [0.5, 0.4, 0.1]])
    network = ep.Network([root, *(ep.Variable(name, 2, ["A"], rows) for name in "BCD")])
    asked = network, "A", dict.fromkeys("BCD", "0")
    assert ends(ep.query(*asked)) == ends(ep.query(*asked, method="enumerate"))


def test_regular_extension_ignores_choices_that_forbid_the_evidence():
    network = ep.Network(
        [
            ep.Variable("A", 3, rows=[[0.3, 0.7, 0], [1, 0, 0]]),
            ep.Variable("B", 2, ["A"], rows=[[[0, 1], [1, 0]], [1, 0], [0.5, 0.5]]),
        ]
    )
    assert ends(ep.query(network, "A", {"B": "1"})) == [1, 1, 0, 0, 0, 0]


def test_long_chain_with_evidence_equals_2u():
    """A state of probability 0 keeps auto from using 2U itself."""
    chain = ep.random_network(60, shape="chain")
    padded = ep.Network([*chain.nodes, ep.Variable("Other", 3, rows=[0.5, 0.5, 0])])
    evidence = {"X59": "0", "X20": "1"}
    assert ends(ep.query(padded, "X30", evidence)) == ends(ep.query(chain, "X30", evidence, method="2u"))


def test_witnesses_of_2u_are_found_on_demand_and_pickle():
    network, evidence = ep.random_network(6, seed=4), {"X5": "0"}
    result = pickle.loads(pickle.dumps(ep.query(network, "X0", evidence)))
    assert_attained(result, "X0", evidence)


def test_auto_does_not_use_2u_on_whole_tables():
    tables = [[[0.9, 0.1], [0.1, 0.9]], [[0.1, 0.9], [0.9, 0.1]]]
    network = ep.Network([ep.Variable("A", 2, rows=[0.5, 0.5]), ep.Variable("B", 2, ["A"], tables=tables)])
    assert ends(ep.query(network, "B")) == [mpq(1, 2)] * 4


@pytest.mark.parametrize("transform", [ep.dts, ep.exact_binarization])
def test_auto_copes_with_the_papers_transformed_example(transform):
    from papers.example_network import example

    network = example()
    transformed, names = transform(network)
    for target, evidence in ("X3", {}), ("X1", {"X3": "2"}), ("X2", {"X3": "1"}):
        for state, bounds in ep.query(network, target, evidence).items():
            carried = ep.probability(transformed, names.forward({target: state}), names.forward(evidence))
            assert carried == bounds


def test_local_search_gives_attained_inner_bounds():
    for asked, truth in possible_queries(range(500, 540)):
        result = ep.query(*asked, method="ls")
        assert (result.guarantee, result.converged) == ("inner", True)
        assert all(truth[s].lower <= b.lower <= b.upper <= truth[s].upper for s, b in result.items())
        assert_attained(result, *asked[1:])


def test_local_search_reports_its_cap():
    result = ep.query(ep.random_network(8, shape="chain", states=3, vertices=3), "X7", method="ls", max_iterations=1)
    assert (result.iterations, result.converged) == (1, False)


def test_crepo_queries_are_tight_and_match_the_reference(corpus):
    with open(corpus / "crepo" / "queries.csv", newline="") as file:
        rows = list(csv.DictReader(file))[::11]
    for row in rows:
        network = ep.read_network(corpus / "crepo" / "vmodel" / row["file"])
        result = ep.query(network, row["target"], dict.fromkeys(row["observed"].split(), "0"))
        assert result.guarantee == "tight"
        if row["reference"]:
            assert list(map(float, ends(result))) == pytest.approx(
                list(map(float, row["reference"].split())), abs=1e-10
            )


def test_a_search_stops_once_the_side_of_a_threshold_is_known():
    for (network, target, evidence), truth in possible_queries(range(600, 640)):
        question = Question(network, (target,), network.state_indices(evidence), floats=False)
        least = truth[network[target].states[0]].lower
        for shift in mpq(-1, 10), mpq(-1, 10**30), mpq(0), mpq(1, 10**30), mpq(1, 10):
            found = least_beside(question, 0, least + shift)
            outer = found.value if found.outer is None else found.outer
            assert outer <= least <= found.value
            assert (outer > least + shift, found.value < least + shift) == (shift < 0, shift > 0)
            assert shift or found.outer is None
