import pickle

import networkx
import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob import CredalSet, InputError, LimitError, Network, Variable

COIN = Variable("A", ["yes", "no"], rows=[0.5, 0.5])


def test_every_way_to_write_a_row_gives_the_same_set():
    ways = [
        [[0.1, 0.9], [0.3, 0.7]],
        {"no": (0.7, 0.9), "yes": (0.1, 0.3)},
        CredalSet.from_inequalities([[1, 0], [-1, 0]], [0.3, -0.1]),
    ]
    assert len({Network([Variable("A", ["yes", "no"], rows=way)]) for way in ways}) == 1


def test_rows_are_placed_by_their_labels_with_the_last_parent_fastest():
    rows = {
        (b, a): [mpq(2 * b + (a == "no"), 10), mpq(10 - 2 * b - (a == "no"), 10)]
        for a in ("no", "yes")
        for b in (2, 0, 1)
    }
    network = Network([Variable("C", 2, ["B", "A"], rows), COIN, Variable("B", 3, rows=["1/3"] * 3)])
    assert [row.lower[0] for row in network["C"].rows] == [mpq(i, 10) for i in range(6)]
    assert network.row("C", {"A": "no", "B": 1}).lower[0] == mpq(3, 10)
    assert network.order == ("B", "A", "C")
    assert set(network.graph.edges) == {("A", "C"), ("B", "C")}


def test_whole_tables_stay_whole_unless_nothing_ties_rows():
    tables = [[[0.9, 0.1], [0.1, 0.9]], {"no": [0.9, 0.1], "yes": [0.1, 0.9]}]
    network = Network([COIN, Variable("B", 2, ["A"], tables=tables), Variable("C", 2, ["A"], tables=tables[:1] * 2)])
    assert [node.is_separate for node in network.nodes] == [True, False, True]
    assert network.choice_count() == 2


def test_networks_pickle_and_cannot_be_changed():
    network = ep.random_network(6, shape="multi", non_separate=0.5)
    assert network.children is network.children
    assert pickle.loads(pickle.dumps(network)) == network
    with pytest.raises(TypeError):
        network["X0"] = network["X1"]
    with pytest.raises(AttributeError):
        network["X0"].rows[0].vertices = ()
    assert len(network.replace(COIN)) == len(network) + 1


def test_a_rescaled_row_leaves_a_note():
    network = Network([Variable("A", 3, rows=[0.3333333] * 3)])
    assert network.row("A").vertices == ((mpq(1, 3),) * 3,)
    assert "'A' missed a sum of 1" in network.notes[0]


@pytest.mark.parametrize(
    ("parents", "rows", "message"),
    [
        (["a"], [[1, 0]] * 2, "did you mean 'A'"),
        (["A"], [[1, 0]], "has 1 rows, but its parents have 2"),
        (["A"], {"yes": [1, 0]}, r"row \(A=no\) is missing"),
        (["A"], {"yes": [1, 0], "noo": [1, 0]}, "did you mean 'no'"),
        (["A"], [[1, 0], [0.5, 0.4]], r"variable 'B', row \(A=no\): the distribution sums to 0.9"),
        (["A"], [[1, 0], [1, 0, 0]], "3 probabilities for 2 states"),
        (["A"], [[1, 0], [1.5, -0.5]], "negative"),
        (["B"], [[1, 0]] * 2, "its own parent"),
        ([], {0: 1}, "'1' has no probability"),
    ],
)
def test_a_bad_variable_is_named_with_its_cause(parents, rows, message):
    with pytest.raises(InputError, match=message):
        Network([COIN, Variable("B", 2, parents, rows)])


def test_wrong_types_raise():
    for wrong in (
        lambda: Variable("B", 2, "A", [[1, 0]]),
        lambda: Variable("B", "ab", rows=[1, 0]),
        lambda: Network([1]),
    ):
        with pytest.raises(TypeError):
            wrong()


def test_a_cycle_is_spelt_out():
    with pytest.raises(InputError, match="A → B → C → A"):
        Network([Variable(name, 1, [parent], [[1]]) for parent, name in ("CA", "AB", "BC")])


def test_a_long_chain_given_backwards_needs_no_recursion():
    chain = [Variable(i, 1, [i - 1] if i else [], [[1]] if i else [1]) for i in reversed(range(3000))]
    assert Network(chain).order == tuple(map(str, range(3000)))


def test_a_table_over_the_limit_is_refused_before_its_rows_are_read():
    roots = [Variable(i, 2, rows=[1, 0]) for i in range(60)]
    with pytest.raises(LimitError, match="table entries"):
        Network([*roots, Variable("C", 2, range(60), rows={})])
    with pytest.raises(LimitError):
        ep.random_network(50, shape="multi", states=1000)


@pytest.mark.parametrize("seed", range(30))
def test_random_networks_have_the_shape_and_sizes_asked_for(seed):
    shape, count = ("polytree", "multi", "chain")[seed % 3], 3 + seed
    odd = {"zeros": 0.2, "deterministic": 0.1, "shared": 0.3, "non_separate": 0.3, "max_choices": 500}
    options = {"shape": shape, "states": (2, 4), "vertices": (1, 4), "max_parents": 2, "seed": seed, **odd}
    network = ep.random_network(count, **options)
    assert network == ep.random_network(count, **options) == Network(network.nodes)
    assert network.order == tuple(network)
    assert networkx.is_weakly_connected(network.graph)
    assert networkx.is_tree(network.graph) == (shape != "multi")
    assert network.choice_count() <= 500
    for node in network.nodes:
        assert len(node.parents) <= 2 <= node.size <= 4
        assert all(row == CredalSet(row.vertices) for row in node.rows)
        assert all(1000 % entry.denominator == 0 for row in node.distributions() for entry in row)


def test_random_sets_keep_the_graph_and_the_states():
    source = ep.random_network(8, shape="multi", arcs=12, states=(2, 3))
    drawn = ep.random_sets(source, vertices=1, seed=5)
    assert drawn.is_precise
    assert len(drawn.graph.edges) == 12
    assert [(node.states, node.parents) for node in drawn.nodes] == [
        (node.states, node.parents) for node in source.nodes
    ]


def test_contamination_and_intervals_have_the_textbook_bounds():
    network = Network([Variable("A", 3, rows=[0.5, 0.45, 0.05]), Variable("B", 2, rows=[1, 0])])
    mixed = ep.contaminate(network, 0.2, ["A"])
    assert mixed.row("A") == CredalSet.from_intervals([0.4, 0.36, 0.04], [0.6, 0.56, 0.24])
    assert mixed["B"] == network["B"]
    assert ep.widen(network, 0.1).row("A") == CredalSet.from_intervals([0.4, 0.35, 0], [0.6, 0.55, 0.15])
    with pytest.raises(InputError, match="between 0 and 1"):
        ep.contaminate(network, 1.5)


def test_the_dirichlet_model_counts_records_row_by_row():
    structure = Network([COIN, Variable("B", ["u", "v", "w"], ["A"], [[1, 0, 0]] * 2)])
    records = [{"A": "yes", "B": state} for state in "uuv"]
    learned = ep.imprecise_dirichlet(structure, records, strength=2)
    assert learned.row("A") == CredalSet([[0.6, 0.4], [1, 0]])
    assert learned.row("B", {"A": "yes"}) == CredalSet([[0.8, 0.2, 0], [0.4, 0.6, 0], [0.4, 0.2, 0.4]])
    assert learned.row("B", {"A": "no"}) == CredalSet.vacuous(3)
    assert ep.imprecise_dirichlet({"B": []}, {"B": list("vuu")}, 1).row("B").lower == (mpq(1, 2), mpq(1, 4))


def test_rows_with_labels_are_read_by_them():
    series = pytest.importorskip("pandas").Series
    rows = series({"no": series({"y": 0.9, "x": 0.1}), "yes": [{"y": 0.8, "x": 0.2}, series({"y": 0, "x": 1})]})
    network = Network([COIN, Variable("B", ["x", "y"], ["A"], rows)])
    assert network["B"].rows == (CredalSet([[0.2, 0.8], [1, 0]]), CredalSet([[0.1, 0.9]]))


def test_data_may_be_numbered_and_hold_counts_or_truth_values():
    numpy = pytest.importorskip("numpy")
    network = ep.imprecise_dirichlet({0: [], 1: [0]}, {0: [10, 2, 2], 1: numpy.array([True, False, False])}, 0)
    assert 0 in network and network[0].states == ("2", "10")
    assert network.row(1, {0: 10}) == CredalSet([[0, 1]])


@pytest.mark.parametrize(
    "call",
    [
        lambda net: net.replace("A"),
        lambda net: net.row("A", []),
        lambda net: net.substitute([1]),
        lambda net: Network([COIN], notes=[1]),
        lambda net: ep.contaminate("net.bif", 0.1),
        lambda net: ep.widen("net.bif", 0.1),
        lambda net: ep.random_sets("net.bif"),
        lambda net: ep.query_program(net, "A", []),
        lambda net: ep.parse_network(b"BAYES"),
        lambda net: ep.imprecise_dirichlet(["AB"], []),
        lambda net: ep.imprecise_dirichlet(net, [["yes"]]),
    ],
)
def test_a_wrong_type_is_named(call):
    with pytest.raises(TypeError, match="got"):
        call(Network([COIN]))


def test_pairs_that_look_like_intervals_are_not_taken_for_vertices():
    for states, rows in (2, [(0.3, 0.7), (0.3, 0.7)]), (2, [(0.1, 0.3), (0.7, 0.9)]), (3, [(0.2, 0.8)] * 3):
        with pytest.raises(InputError, match="intervals are written by state"):
            Network([Variable("A", states, rows=rows)])


def test_a_data_frame_is_read_by_its_labels():
    pd = pytest.importorskip("pandas")
    root = Variable("A", ["y", "n"], rows=pd.DataFrame({"n": [0.9, 0.8], "y": [0.1, 0.2]}))
    table = pd.crosstab(pd.Series([*"yyyyn"], name="A"), pd.Series([*"abbba"], name="B"), normalize="index")
    network = Network([root, Variable("B", ["b", "a"], ["A"], table)])
    assert network.row("A").upper == (mpq(1, 5), mpq(9, 10))
    assert network.row("B", pd.Series({"A": "y"})) == CredalSet([[0.75, 0.25]])
    with pytest.raises(TypeError, match="would be lost"):
        CredalSet.from_counts(pd.Series([*"abb"]).value_counts())
    with pytest.raises(InputError, match="transpose"):
        Network([root, Variable("B", ["b", "a"], ["A"], table.T)])


def test_a_replacement_may_bring_a_parameter():
    network = Network([Variable("A", 2, rows=[0.5, 0.5])])
    changed = network.replace(Variable("A", 2, rows=["p", "1 - p"]), parameters={"p": (0, 0.5)})
    assert changed.substitute({"p": 0.5}) == network
    with pytest.raises(InputError, match="only be narrowed"):
        changed.replace(parameters={"p": (0, 1)})
