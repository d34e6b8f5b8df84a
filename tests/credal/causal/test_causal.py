import itertools
import pickle
import random
from fractions import Fraction
from pathlib import Path

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.credal.causal import solving
from tests.api.commands import run
from tests.credal.causal.reference import random_event, simulated

VITAMIN_FILE = Path(__file__).parents[3] / "examples/vitamin_a.csv"
INSTRUMENT = {"Z": [], "X": ["Z"], "Y": ["X"]}
VITAMIN = {(0, 0, 0): 74, (0, 0, 1): 11514, (1, 0, 0): 34, (1, 0, 1): 2385, (1, 1, 0): 12, (1, 1, 1): 9663}
FRONT_DOOR = {"X": [], "M": ["X"], "Y": ["M"]}
SMALL = [
    ({"X": [], "Y": ["X"]}, {"X": 2, "Y": 3}, []),
    ({"X": [], "Y": ["X"]}, {"X": 2, "Y": 2}, [("X", "Y")]),
    (FRONT_DOOR, dict.fromkeys("XMY", 2), [("X", "Y")]),
    (FRONT_DOOR, {"X": 2, "M": 3, "Y": 2}, []),
    ({"A": [], "B": ["A"], "C": ["B"], "D": ["C"]}, dict.fromkeys("ABCD", 2), [("A", "C")]),
    ({"A": [], "B": ["A"], "C": ["B"], "D": ["C"]}, dict.fromkeys("ABCD", 2), []),
]
LARGE = [
    (INSTRUMENT, {"Z": 3, "X": 3, "Y": 2}, [("X", "Y")]),
    ({"W": [], "Z": [], "X": ["Z", "W"], "Y": ["X", "W"]}, dict.fromkeys("WZXY", 2), [("X", "Y")]),
    ({"W": [], "X": [], "Y": ["X", "W"]}, {"W": 3, "X": 2, "Y": 2}, [("X", "Y")]),
    ({"W": [], "X": ["W"], "M": ["X"], "Y": ["M", "X"]}, dict.fromkeys("WXMY", 2), [("X", "M", "Y")]),
]


def model_of(case):
    confounded = [group for group in case.groups if group[1:]]
    return ep.causal_model(case.parents, case.counts, confounded, states=case.sizes)


def question(case, rng):
    """Terms for the reference, what is given, and the same question to a model."""
    given = [random_event(case, rng, acts=0.2) for _ in range(rng.randint(0, 1))]
    options = {"given": [ep.had(*event) for event in given]}
    if rng.random() < 0.3:
        cause, outcome = rng.choice(list(case.parents)[:-1]), list(case.parents)[-1]
        terms = [(sign, [({cause: x}, {outcome: [1]})]) for sign, x in ((1, 1), (-1, 0))]
        return terms, given, lambda model: model.effect(cause, outcome, **options)
    events = [random_event(case, rng) for _ in range(rng.randint(1, 3))]
    return [(1, events)], given, lambda model: model.probability(*(ep.had(*event) for event in events), **options)


def ends(ask, model):
    try:
        bounds = ask(model)
    except ep.ImpossibleEvidenceError:
        return None
    assert bounds.guarantee == "tight"
    return bounds.lower, bounds.upper


def check_by_enumeration(seed, monkeypatch):
    rng = random.Random(seed)
    case, _ = simulated(*SMALL[seed % len(SMALL)], rng)
    terms, given, ask = question(case, rng)
    truth = case.bounds(terms, given)
    assert ends(ask, model_of(case)) == truth
    with monkeypatch.context() as patch:
        patch.setattr(solving, "_CHOICES_WORTH_THE_SOLVER", 0)
        assert ends(ask, model_of(case)) == truth
    return truth is not None and truth[0] < truth[1]


def test_bounds_equal_those_over_all_response_functions(monkeypatch):
    assert sum(check_by_enumeration(seed, monkeypatch) for seed in range(48)) >= 15


def check_by_scipy(seed):
    """The other variables are roots, so the data fixes them, and Charnes and Cooper make the ratio linear."""
    linprog = pytest.importorskip("scipy.optimize").linprog
    rng = random.Random(seed)
    case, people = simulated(*LARGE[seed % len(LARGE)], rng, support=20 if seed % 3 else 4)
    terms, given, ask = question(case, rng)
    group, *roots = case.groups
    shares = [case.vertices(root)[0] for root in roots]
    top, bottom = [], []
    for function in case.functions(group):
        top.append(0), bottom.append(0)
        for parts in itertools.product(*shares):
            whole, mass = dict(function), 1
            for share, part in parts:
                whole, mass = whole | part, mass * share
            if case.holds(whole, given):
                bottom[-1] += mass
                top[-1] += mass * sum(weight * case.holds(whole, events) for weight, events in terms)
    rows = [[*row, -value] for row, value in case.equations(group)] + [[*bottom, 0]]
    results = [linprog([s * t for t in (*top, 0)], A_eq=rows, b_eq=[0] * (len(rows) - 1) + [1]) for s in (1, -1)]
    found = ends(ask, model_of(case))
    if found is None:
        assert not results[0].success
        return False
    assert list(map(float, found)) == pytest.approx([results[0].fun, -results[1].fun], abs=1e-7)
    if chosen := [(weight, person) for weight, person in people if case.holds(person, given)]:
        total = sum(weight * sign * case.holds(person, events) for weight, person in chosen for sign, events in terms)
        assert found[0] <= Fraction(total, sum(weight for weight, _ in chosen)) <= found[1]
    return found[0] < found[1]


def test_bounds_agree_with_scipy_and_hold_the_true_value():
    assert sum(map(check_by_scipy, range(20))) >= 10


def test_the_vitamin_a_bounds_are_balke_and_pearls():
    model = ep.causal_model(INSTRUMENT, VITAMIN, confounded=[("X", "Y")])
    bounds = pickle.loads(pickle.dumps(model)).effect("X", "Y")
    assert bounds.lower == mpq(9663, 12094) - mpq(11514, 11588)
    assert bounds.upper == 1 - mpq(12, 12094) - mpq(11514, 11588)
    arguments = "--arcs", "Assigned->Treated->Survived", "--confounded", "Treated,Survived", "--counts", "count"
    document = run("causal", VITAMIN_FILE, *arguments, "--effect", "Treated", "Survived", "--format", "json").json()
    assert document["lower"]["exact"] == str(bounds.lower)


def test_the_front_door_identifies_the_effect():
    counts = dict(zip(itertools.product((0, 1), repeat=3), (9, 4, 2, 5, 1, 3, 6, 10), strict=True))
    bounds = ep.causal_model(FRONT_DOOR, counts, [("X", "Y")]).effect("X", "Y")
    mediator = [mpq(4, 13) + mpq(3, 4), mpq(5, 7) + mpq(10, 16)]
    assert bounds.lower == bounds.upper == (mpq(16, 20) - mpq(7, 20)) * (mediator[1] - mediator[0]) / 2


def test_many_covariates_and_long_chains_need_no_list_of_response_functions():
    rng = random.Random(0)
    graph = {**{name: [] for name in "ABCDE"}, "X": [*"ABCDE"], "Y": [*"ABCDEX"]}
    counts = {joint: rng.randint(1, 9) for joint in itertools.product((0, 1), repeat=7)}
    assert (bounds := ep.causal_model(graph, counts).effect("X", "Y")).lower == bounds.upper
    # Each link reverses its parent for 1 in 18, so that 8 in 9 follow it, or up to 17 in 18 while the rest defy it.
    links = 10
    counts = {(0,) * 11: 8, (1,) * 11: 8} | {
        tuple(x if i <= k else 1 - x for i in range(11)): 1 for k in range(links) for x in (0, 1)
    }
    model = ep.causal_model({f"V{i}": [f"V{i - 1}"][:i] for i in range(links + 1)}, counts)
    both = model.probability(ep.had({"V0": 1}, {"V10": 1}), ep.had({"V0": 0}, {"V10": 0}))
    assert (both.lower, both.upper) == (mpq(8, 9) ** links, (1 + mpq(8, 9) ** links) / 2)


def test_overlapping_groups_give_outer_bounds():
    merged = ep.causal_model(INSTRUMENT, VITAMIN, [("Z", "X"), {"X", "Y"}]).effect("X", "Y")
    whole = ep.causal_model(INSTRUMENT, VITAMIN, [("Z", "X", "Y"), ("X", "Y")]).effect("X", "Y")
    assert (merged.guarantee, whole.guarantee) == ("outer", "tight")
    assert (merged.lower, merged.upper) == (whole.lower, whole.upper) == (whole.upper - 1, whole.upper)


def test_every_form_of_data_gives_one_answer():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame([(0, 0), (0, 0), (0, 1), (1, 1), (1, 1), (1, 0), (1, 1)], columns=["X", "Y"])
    forms = frame, frame.astype(bool), frame.astype(float), frame[["Y", "X"]].value_counts(), frame.to_dict("records")
    found = [ep.causal_model([("X", "Y")], data).effect("X", "Y").lower for data in forms]
    assert found == [mpq(3, 4) - mpq(1, 3)] * len(forms)


@pytest.mark.parametrize(
    ("data", "confounded", "cause"),
    [
        ({(0, 0, 0): 5, (1, 0, 1): 5, (1, 1, 1): 0}, [("X", "Y")], "cannot produce this data: no hidden cause of X, Y"),
        ({(0, 0): 5}, [], "a state to each of"),
        ({(0, 0, 0): -1}, [], "not negative"),
        ({"Z": [0, 1], "X": [0, None], "Y": [0, 1]}, [], "row 2, column 'X': the cell is missing"),
        ({"Z": [0, 1], "X": [0, 1], "Y": [0, 1], "Freq": [7, 9]}, [], "'Freq' may count them"),
        (VITAMIN, [("X", "y")], "did you mean 'Y'"),
    ],
)
def test_bad_input_is_named(data, confounded, cause):
    with pytest.raises(ep.InputError, match=cause):
        ep.causal_model(INSTRUMENT, data, confounded)


def test_a_variable_that_is_given_twice_is_shown_with_the_states_that_both_allow():
    model = ep.causal_model({"X": [], "Y": ["X"]}, {(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 3})
    bounds = model.probability({"Y": 1}, given=[{"X": 1}, {"X": [0, 1]}])
    assert (bounds.lower, bounds.evidence) == (mpq(3, 4), {"X": "1"})
