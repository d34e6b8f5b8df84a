import ast
import itertools
import json
import pickle
import random
import sys
from collections import Counter
from pathlib import Path

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.credal.certificates import checker
from exactprob.credal.inference.search import proofs, truncation
from exactprob.exact.elimination import tree as elimination
from tests.credal.certificates import mutations
from tests.credal.inference.cases import cut_off, possible_queries

SPRINKLER = Path(__file__).parents[3] / "examples" / "sprinkler.json"
REACHED = {"collapse": {"join", "corners", "group"}, "grouping": {"group", "drop"}, "any order": {"drop", "split"}}


@pytest.fixture(scope="module")
def sprinkler():
    return ep.read_network(SPRINKLER)


def rules(certificate):
    for target in json.loads(certificate.text)["proofs"].values():
        yield from (lemma[0] for lemma in target["lemmas"])
        yield from (step[0] for proof in target["proofs"] for step in proof.get("steps", ()))


def test_the_checker_is_short_and_stands_alone():
    source = Path(checker.__file__).read_text(encoding="ascii")
    nodes = list(ast.walk(ast.parse(source)))
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {module.split(".")[0] for module in modules} <= sys.stdlib_module_names
    assert len(source.splitlines()) <= 500


def test_a_certificate_states_the_result_and_holds_the_network(sprinkler):
    result = pickle.loads(pickle.dumps(ep.query(sprinkler, "Rain", {"Grass": "wet"})))
    document = json.loads(result.certificate().text)
    assert document["bounds"]["Rain"]["yes"] == {"lower": "281/1721", "upper": "687/1087"}
    assert ep.parse_network(json.dumps(document["network"])) == sprinkler
    assert result["yes"].certificate().check() == ["P(Rain = yes | Grass = wet) is in [281/1721, 687/1087], tight"]


def test_every_kind_of_step_is_replayed(strategy):
    used = set()
    for asked, truth in possible_queries(range(40)):
        certificate = ep.query(*asked).certificate()
        for line, bounds in zip(certificate.check(), truth.values(), strict=True):
            assert line.endswith(f"[{bounds.lower}, {bounds.upper}], tight")
        assert ep.parse_network(json.dumps(json.loads(certificate.text)["network"])) == asked[0]
        used.update(rules(certificate))
    assert used >= REACHED.get(strategy, {"leaf"})


def test_events_and_expectations_are_certified_as_asked():
    for seed, ((network, _, evidence), _) in enumerate(possible_queries(range(100, 150))):
        rng = random.Random(seed)
        nodes = rng.sample(network.nodes, rng.randint(1, min(3, len(network))))
        event = {node.name: sorted(set(rng.choices(node.states, k=rng.choice([1, 1, 2])))) for node in nodes}
        function = {key: rng.randint(-2, 2) for key in itertools.product(*(node.states for node in nodes))}
        asked = {
            "event": (ep.probability(network, event, evidence), {"event": event}),
            "expectation": (
                ep.expectation(network, list(event), function, evidence),
                {"function": list(event), "values": list(map(str, function.values()))},
            ),
        }
        for bounds, query in asked.values():
            certificate = bounds.certificate()
            assert certificate.check()[0].endswith(f"[{bounds.lower}, {bounds.upper}], tight")
            assert json.loads(certificate.text)["query"] == {"evidence": evidence, **query}


@pytest.mark.parametrize(
    "network",
    [ep.random_network(12, shape="multi", states=3, vertices=1), ep.random_network(25, shape="chain", seed=1)],
    ids=["elimination", "2u"],
)
def test_answers_that_needed_no_search_have_certificates(network):
    assert len(ep.query(network, ["X3", "X11"], {"X11": "0"}).certificate().check()) == 2 * network["X3"].size


def test_a_bracket_is_certified_as_a_bracket(strategy):
    narrowed = 0
    for asked, _ in possible_queries(range(300, 308), vertices=3, states=3):
        for result in filter(None, (cut_off(int(1.7**step), *asked) for step in range(8, 12))):
            for line, bounds in zip(result.certificate().check(), result.values(), strict=True):
                kind = "tight" if bounds.guarantee == "tight" else "a bracket"
                assert f"[{bounds.lower}, {bounds.upper}], {kind}" in line
                narrowed += bounds.inner is not None and 0 < bounds.lower < bounds.inner[0]
    assert narrowed


def test_outer_bounds_at_too_large_a_treewidth_are_certified(monkeypatch):
    cases = list(possible_queries(range(400, 420), zeros=0, deterministic=0, shape="multi"))
    monkeypatch.setattr(truncation, "_LARGEST_TABLE", 10)
    monkeypatch.setattr(elimination, "MAX_EXACT_ENTRIES", 0)
    lines = [line for asked, _ in cases for line in ep.query(*asked).certificate().check()]
    assert sum(line.endswith("attained: nothing") for line in lines) > 20


def test_no_false_claim_survives_a_mutation(strategy):
    false = Counter()
    for seed, (asked, _) in enumerate(possible_queries(range(700, 712), vertices=3, states=(2, 3))):
        for kind, document in mutations.mutants(asked, random.Random(seed)):
            if not mutations.is_true(document):
                false[kind] += 1
                assert not mutations.accepted(document), (seed, kind)
    assert len(false) == 9


def forged(network, target, state, ends, steps, orders, lemmas=(), evidence=None):
    """A certificate whose lower bound rests on these steps, with no witnesses."""
    document = json.loads(ep.query(network, target, evidence).certificate().text)
    document["bounds"] = {target: {state: {"lower": ends, "upper": "1", "inner": [None, None]}}}
    proof = {"steps": steps, "lemmas": list(range(len(lemmas)))}
    document["proofs"] = {
        target: {"states": {state: [0, 1]}, "proofs": [proof, {}], "orders": orders, "lemmas": lemmas}
    }
    return json.dumps(document).encode()


# P(B = 0) is least, at 0, where the two rows take vertices at different positions.
CROSSED = ep.Network(
    [ep.Variable("A", 2, rows=[0.5, 0.5]), ep.Variable("B", 2, ["A"], rows=[[[0, 1], [1, 0]], [[1, 0], [0, 1]]])]
)
SOUND = [["sum", 1], ["choose", 1], ["sum", 0]]


@pytest.mark.parametrize(
    ("steps", "order", "cause"),
    [
        ([["leaf", 0]], SOUND, "leaf is negative"),
        ([["leaf", 0]], [["sum", 1], ["sum", 0], ["choose", 1]], "before its choice"),
        ([["leaf", 0]], [["sum", 1, 0], ["sum", 0], ["choose", 1]], "before its choice"),
        ([["leaf", 0]], [["sum", 1], ["choose", 1]], "leaves a variable"),
        ([], SOUND, "left open"),
        ([["split", 1, 0, [1]], ["leaf", 0]], SOUND, "left open"),
        ([["drop", 1, 0, [0], 1, "1", 0], ["leaf", 0]], SOUND, "not justified"),
        ([["drop", 1, 0, [0], 0, "1", 0], ["leaf", 0]], SOUND, "leader is not left"),
        ([["drop", 1, 0, [0], 1, "-9", 0], ["leaf", 0]], SOUND, "multiple is negative"),
        ([["drop", 1, 0, [1], 0, "1", 0], ["drop", 1, 0, [0], 1, "0", 0]], SOUND, "leader is not left"),
    ],
)
def test_each_rule_refuses_a_proof_that_needs_it_broken(steps, order, cause):
    with pytest.raises(ep.NotProvedError, match=cause):
        checker.check(forged(CROSSED, "B", "0", "1/4", steps, [order]))


@pytest.mark.parametrize(
    ("lemma", "cause"),
    [
        (["group", [1], [], []], "not private"),
        (["join", [0], [], None], "another factor has"),
        (["join", [1], [0], None], "has keys"),
        (["corners", [1], [0], None], None),
    ],
)
def test_lemmas_check_their_conditions(lemma, cause):
    with pytest.raises(ep.NotProvedError, match=cause or "leaf is negative"):
        order = [["choose", 2], ["sum", 0]]
        checker.check(forged(CROSSED, "A", "0", "1/4", [["leaf", 0]], [order], [lemma], {"B": "0"}))


def test_a_cover_must_hold_every_vector():
    vectors = [(1, 0, 1), (0, 1, 1), (1, 1, 2), (1, 1, 1), (2, 0, 1)]
    assert checker.spanning(3, vectors.__getitem__, [[0, 1], [[0, 1], [2]]]) == [0, 1]
    for count, cover in (3, [[0, 1]]), (3, [[0, 2], [[0, 2], [1]]]), (4, [[0, 1], [[0, 1], [2, 3]]]):
        with pytest.raises(ep.NotProvedError):
            checker.spanning(count, vectors.__getitem__, cover)


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def test_a_damaged_file_is_refused_or_proves_the_same(sprinkler):
    certificate = ep.query(sprinkler, "Rain", {"Grass": "wet"})["yes"].certificate()
    document, claims = json.loads(certificate.text), certificate.check()
    junk = itertools.cycle([None, -1, True, 1.5, 10**30, "", "1e999999999", "1/0", [], [[]], {}, {"a": 1}, "NaN"])
    for node, key in list(places(document)) * 2:
        kept, node[key] = node[key], next(junk)
        if mutations.accepted(document) and key != "evidence":
            assert checker.check(json.dumps(document).encode()) == claims
        node[key] = kept
    doubled = certificate.text.replace('"lower"', '"lower": "1/2", "lower"')
    extra = certificate.text.replace('"evidence"', '"do": {}, "evidence"')
    for data in b"", b"\xff", b"[" * 10**5, b"[]", doubled.encode(), extra.encode():
        with pytest.raises(ep.NotProvedError):
            checker.check(data)


def test_names_cannot_forge_a_line_of_the_claim():
    network = ep.Network([ep.Variable("A\nP(B = 1)\x1b", ["é", "b"], rows=[0.5, 0.5])])
    assert ep.query(network).certificate().check()[0] == r"P('A\nP(B = 1)\x1b' = '\xe9') is in [1/2, 1/2], tight"


def test_numbers_longer_than_pythons_limit_on_digits():
    tiny = mpq(1, 7**6000)
    network = ep.Network([ep.Variable("A", 2, rows=[[tiny, 1 - tiny], [0.5, 0.5]])])
    assert len(ep.query(network).certificate().check()[0]) > 5000


def test_what_cannot_be_certified_is_refused(sprinkler, monkeypatch):
    for options in {"mode": "float"}, {"method": "ls"}, {"method": "gl2u"}:
        with pytest.raises(ep.InputError, match="method auto"):
            ep.query(sprinkler, "Rain", **options).certificate()
    findings = ["wet", "damp"], ep.Likelihood({"wet": 0.8, "damp": 0.1, "dry": 0.1}), ep.MISSING
    for options in {"do": {"Sprinkler": "on"}}, *({"evidence": {"Grass": finding}} for finding in findings):
        for answer in ep.query(sprinkler, "Rain", **options), ep.probability(sprinkler, {"Rain": "no"}, **options):
            with pytest.raises(ep.InputError, match="no certificate"):
                answer.certificate()
    with pytest.raises(ep.InputError, match="parameters"):
        ep.query(ep.contaminate(sprinkler, "e", ["Rain"], parameters={"e": (0, 0.1)}), "Rain").certificate()
    monkeypatch.setattr(proofs, "MAX_PROOF_NODES", 0)
    with pytest.raises(ep.LimitError, match="limit for a certificate"):
        ep.query(ep.random_network(6, shape="multi", states=3), "X0", {"X5": "0", "X4": "0"}).certificate()
