import itertools
import random

import networkx
import pytest
from gmpy2 import mpq

import exactprob as ep

GRAPH = {"A": [], "B": [], "C": ["A", "B"]}
STATES = {"A": ["0", "1"], "B": ["0", "1"], "C": ["0", "1", "2"]}


def test_a_categorical_has_states_that_the_data_lacks():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"X": pd.Categorical(["no"] * 3, categories=["no", "yes"]), "Y": [True] * 3})
    network = ep.imprecise_dirichlet({"X": [], "Y": []}, frame)
    assert network["X"].rows[0].lower == network["Y"].rows[0].lower[::-1] == (mpq(3, 5), 0)


@pytest.mark.parametrize("seed", range(12))
def test_missing_cells_give_the_extremes_over_all_completions(seed):
    rng = random.Random(seed)
    records = [{name: rng.choice(states) for name, states in STATES.items()} for _ in range(9)]
    gaps = rng.sample([(record, name) for record in records[:4] for name in STATES], 4)
    strength, completed = rng.choice([0, 1, 2]), []
    for filling in itertools.product(*(STATES[name] for _, name in gaps)):
        for (record, name), state in zip(gaps, filling, strict=True):
            record[name] = state
        completed.append(ep.imprecise_dirichlet(GRAPH, records, strength, states=STATES))
    for record, name in gaps:
        record[name] = rng.choice(["?", None, "", float("nan")])
    for node in ep.imprecise_dirichlet(GRAPH, records, strength, states=STATES).nodes:
        for index, row in enumerate(node.rows):
            points = [point for network in completed for point in network[node.name].rows[index].vertices]
            assert all(point in row for point in set(points))
            columns = list(zip(*points, strict=True))
            assert (row.lower, row.upper) == (tuple(map(min, columns)), tuple(map(max, columns)))


def test_every_form_of_structure_and_data_gives_one_network(tmp_path):
    (tmp_path / "d.csv").write_text("Class,F,G\na,x,1\nb,?,2\na,y,\n")
    columns = {"Class": ["a", "b", "a"], "F": ["x", None, "y"], "G": [1, 2, None]}
    arcs = [("Class", "F"), ("Class", "G")]
    naive = ep.imprecise_dirichlet("naive", tmp_path / "d.csv", target="Class")
    assert naive.row("G", {"Class": "a"}).lower == (mpq(1, 4), 0)
    for structure in arcs, networkx.DiGraph(arcs), naive:
        assert ep.imprecise_dirichlet(structure, columns) == naive
    assert ep.imprecise_dirichlet(arcs, columns, missing="ignore").row("G", {"Class": "a"}).lower == (mpq(1, 3), 0)


@pytest.mark.parametrize(
    ("structure", "options", "cause"),
    [
        ([("A", "B"), ("B", "A")], {}, "cycle: A → B → A"),
        ([("A", "B")], {"states": {"B": ["x"]}}, "row 2, column 'B': there is no state 'y'"),
        ([("A", "B")], {"states": {"b": ["x"]}}, "did you mean 'B'"),
        ([("A", "C")], {}, "no column 'C'"),
        ("naive", {}, "target="),
        (networkx.Graph([("A", "B")]), {}, "undirected"),
    ],
)
def test_bad_input_is_named(structure, options, cause):
    with pytest.raises(ep.InputError, match=cause):
        ep.imprecise_dirichlet(structure, {"A": ["x", "x"], "B": ["x", "y"]}, **options)


def test_contamination_keeps_zeros_and_differs_by_variable():
    network = ep.Network([ep.Variable(name, 3, rows=[0.5, 0.5, 0]) for name in "ABC"])
    found = ep.contaminate(network, {"A": 0.1, "B": "e"}, keep_zeros=True, parameters={"e": (0, 1)})
    assert found["A"].rows[0] == ep.CredalSet([[0.55, 0.45, 0], [0.45, 0.55, 0]])
    assert found.substitute({"e": 0.1})["B"].rows == found["A"].rows
    assert found.substitute({"e": 0})["B"].rows == found["C"].rows == network["C"].rows
    assert ep.contaminate(network, 0.1)["A"].rows[0].upper[2] == mpq(1, 10)
