import json
import pickle
from collections import Counter

import numpy as np
import pytest

import exactprob as ep
from exactprob.credal.analyses.rules import RULES
from tests.credal.analyses.plain_rules import kept
from tests.credal.joints import expectations, posteriors, random_evidence, small_network, worlds

COIN = ep.Network([ep.Variable("Coin", ["heads", "tails"], rows=[[0.2, 0.8], [0.8, 0.2]])])
BETS = {"heads": {"heads": 1, "tails": 0}, "tails": {"heads": 0, "tails": 1}}


def test_every_rule_equals_its_definition_on_all_vertices():
    differences = Counter()
    for seed in range(70):
        rng, network = small_network(seed, max_choices=12)
        evidence, names = random_evidence(rng, network), rng.sample(list(network), rng.randint(1, 2))
        keys = sorted({tuple(map(world.get, names)) for world in worlds(network)})
        utilities = {action: {key: rng.randint(-2, 2) for key in keys} for action in "abc"}
        do = {name: network[name].states[0] for name in rng.sample(list(network), seed % 5 == 0)}
        if not (truth := posteriors(network, evidence, do)):
            with pytest.raises(ep.ImpossibleEvidenceError):
                ep.decide(network, names, utilities, evidence, do=do, rule=RULES[seed % 4])
            continue
        columns = [expectations(network, truth, lambda w: u[*map(w.get, names)]) for u in utilities.values()]  # noqa: B023
        for rule in RULES:
            decision = ep.decide(network, names, utilities, evidence, rule=rule, do=do)
            assert list(decision.actions) == ["abc"[a] for a in kept(rule, list(zip(*columns, strict=True)))]
            assert not decision.undecided
            differences[rule] += len(decision.actions)
        assert [(b.lower, b.upper) for b in decision.utilities.values()] == [(min(c), max(c)) for c in columns]
    assert differences["gamma-maximin"] < differences["maximality"] < differences["interval-dominance"]


@pytest.mark.parametrize(("sure", "admissible"), [("0.49", False), ("0.5", True), ("0.6", True)])
def test_an_action_that_is_best_at_no_vertex_may_be_admissible(sure, admissible):
    utilities = BETS | {"sure": sure}
    assert "sure" in ep.decide(COIN, "Coin", utilities).actions
    assert ("sure" in ep.decide(COIN, "Coin", utilities, rule="e-admissibility").actions) == admissible


@pytest.mark.parametrize("rule", RULES)
def test_what_the_time_limit_leaves_unproved_is_undecided(rule):
    network = ep.random_network(12, shape="multi", states=3, vertices=3)
    utilities = {state: lambda s, state=state: s == state for state in "012"}
    decision = pickle.loads(pickle.dumps(ep.decide(network, "X0", utilities, {"X11": "0"}, rule=rule, time_limit=1e-9)))
    assert decision.actions == decision.undecided == {"0", "1", "2"}
    assert decision.guarantee == "outer"
    assert "Not ruled out: 0, 1, 2" in str(decision)


@pytest.mark.parametrize(
    ("utilities", "options", "error", "message"),
    [
        ({}, {}, ep.InputError, "at least one action"),
        (BETS, {"rule": "gamma"}, ep.InputError, "gamma-maximin"),
        ({"bet": {"heads": 1}}, {}, ep.InputError, "the utility of 'bet': the function has no value for tails"),
        ([BETS], {}, TypeError, "map each action"),
        ({"bet": 1}, {"evidence": {"Coin": "heads"}, "do": {"Coin": "tails"}}, ep.ImpossibleEvidenceError, "heads"),
    ],
)
def test_mistakes_are_named(utilities, options, error, message):
    with pytest.raises(error, match=message):
        ep.decide(COIN, "Coin", utilities, **options)


def test_actions_that_are_not_text_are_written_as_text_and_must_differ_so():
    document = json.loads(ep.decide(COIN, "Coin", {np.int64(4): 2, (2, 3): 1}).to_json())
    assert (document["actions"], list(document["utilities"])) == (["4"], ["4", "(2, 3)"])
    with pytest.raises(ep.InputError, match="two actions are called '1'"):
        ep.decide(COIN, "Coin", {1: 1, "1": 2})
