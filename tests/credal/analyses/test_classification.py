import math
import random
from collections import Counter

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.credal.analyses import parts
from exactprob.credal.analyses.rules import RULES
from tests.credal.analyses.plain_rules import kept
from tests.credal.joints import expectations, posteriors, small_network

TEST = ep.Network(
    [
        ep.Variable("Ill", ["yes", "no"], rows=[[0.3, 0.7], [0.6, 0.4]]),
        ep.Variable("Test", ["+", "-", "void"], ["Ill"], rows=[[0.9, 0.1, 0], [0.1, 0.9, 0]]),
    ]
)


@pytest.mark.parametrize("most_variables", [8, 0])
def test_predictions_equal_the_rules_on_all_vertices(monkeypatch, most_variables):
    monkeypatch.setattr(parts, "_MOST_VARIABLES", most_variables)
    sizes = Counter()
    for seed in range(60 if most_variables else 15):
        rng, network = small_network(seed, max_choices=[1, 12, 12][seed % 3], zeros=[0, 0.4][seed % 2])
        target, missing = rng.choice(list(network)), rng.choice(["ignore", "conservative"])
        features = [node for node in network.nodes if node.name != target]
        cases = [{node.name: rng.choice([None, *node.states, *node.states]) for node in features} for _ in range(3)]
        found = {rule: ep.classify(network, target, cases, rule=rule, missing=missing) for rule in RULES}
        for row, case in enumerate(cases):
            evidence = {name: s or ep.MISSING for name, s in case.items() if s or missing == "conservative"}
            truth, states = posteriors(network, evidence), network[target].states
            columns = [expectations(network, truth, lambda w: w[target] == state) for state in states]  # noqa: B023
            for rule, result in found.items():
                right = {states[c] for c in kept(rule, list(zip(*columns, strict=True)))} if truth else None
                assert result.predictions[row] == right
                assert (row in result.errors) == (not truth)
                sizes[len(right or ())] += 1
    assert sizes[1] and sizes[2] and (sizes[0] or not most_variables)


def test_a_naive_classifier_agrees_with_the_closed_form():
    rng = random.Random(0)
    names = [f"F{i}" for i in range(8)]
    records = [{"C": c, **{f: rng.choice(["a", "b", "c", c]) for f in names}} for c in rng.choices("abc", k=150)]
    network = ep.imprecise_dirichlet({"C": [], **{name: ["C"] for name in names}}, records, 2)
    n = Counter((r["C"], name, r[name]) for r in records for name in r)

    def dominates(c, d, case):
        odds = (mpq(n[c, f, case[f]], n[c, "C", c] + 2) / mpq(n[d, f, case[f]] + 2, n[d, "C", d] + 2) for f in names)
        return mpq(n[c, "C", c], n[d, "C", d] + 2) * math.prod(odds) > 1

    truth = [{d for d in "abc" if not any(dominates(c, d, case) for c in "abc")} for case in records]
    assert ep.classify(network, "C", records).predictions == truth
    assert {len(classes) for classes in truth} == {1, 2, 3}


def test_scores():
    cases = {"Test": ["+", "+", "-", None, None, "-"], "Ill": ["yes", "no", "no", "yes", "no", None]}
    result = ep.classify(TEST, "Ill", cases)
    assert (result.determinacy, result.single_accuracy, result.set_accuracy) == (mpq(4, 6), mpq(2, 3), 1)
    assert (result.u65, result.u80) == (mpq(330, 500), mpq(360, 500))
    assert ep.classify(TEST, "Ill", [{"Test": "+"}]).u65 is None


def test_a_failed_case_fails_alone(tmp_path):
    (path := tmp_path / "cases.csv").write_text("Id,Test\n1,+\n2,plus\n3,void\n4,-\n")
    result = ep.classify(TEST, "Ill", path)
    assert result.predictions == [{"yes"}, None, None, {"no"}]
    assert "cases.csv:3: row 2, column 'Test': there is no state 'plus'" in str(result.errors[1])
    assert "cases.csv:4: row 3: the case has probability 0" in str(result.errors[2])
    assert "'Id'" in result.notes[0]
    with pytest.raises(ep.InputError, match="no column 'Test'; did you mean 'Tests'"):
        ep.classify(TEST, "Ill", [{"Tests": "+"}])


def test_a_data_frame_keeps_its_index():
    pandas = pytest.importorskip("pandas")
    cases = pandas.DataFrame({"Test": ["+", ep.MISSING, "?", "x"]}, index=list("pqrs"))
    precise = ep.query(TEST, "Ill")["yes"].lower_witness.network()
    frame = ep.classify(precise, "Ill", cases).to_frame()
    assert frame["prediction"].to_dict() == {"p": {"yes"}, "q": {"yes", "no"}, "r": {"no"}, "s": None}
    assert ep.classify(TEST, "Ill", cases[:0]).to_frame().empty
