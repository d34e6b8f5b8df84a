import itertools

import pytest

import exactprob as ep

NETWORK = ep.random_network(6, shape="multi", states=(2, 4), vertices=1, seed=3)


def entries(network):
    """Each probability, with the states of the variable's family."""
    for node in network.nodes:
        for given, row in zip(network.configurations(node.name), node.rows, strict=True):
            for state, entry in zip(node.states, row.vertices[0], strict=True):
                yield node.name, dict(zip((node.name, *node.parents), (state, *given), strict=True)), float(entry)


def test_pgmpy_sees_the_same_entries_in_objects_and_files():
    readers = pytest.importorskip("pgmpy.readwrite")
    model = ep.to_pgmpy(NETWORK)
    assert model.check_model()
    assert ep.from_pgmpy(model) == NETWORK
    for each in model, readers.XMLBIFReader(string=ep.network_text(NETWORK, "xmlbif")[0]).get_model():
        assert all(each.get_cpds(name).get_value(**states) == entry for name, states, entry in entries(NETWORK))
    for writer in readers.BIFWriter, readers.XMLBIFWriter:
        assert ep.parse_network(str(writer(model))) == NETWORK


@pytest.mark.parametrize("ending", ["bif", "bifxml"])
def test_pyagrum_sees_the_same_entries_in_objects_and_files(ending, tmp_path):
    gum = pytest.importorskip("pyagrum")
    path = str(tmp_path / f"net.{ending}")
    ep.write_network(NETWORK, path)
    for model in gum.loadBN(path), ep.to_pyagrum(NETWORK):
        assert all(model.cpt(name)[states] == pytest.approx(entry) for name, states, entry in entries(NETWORK))
    assert ep.from_pyagrum(model) == NETWORK
    gum.saveBN(model, path)
    saved = ep.read_network(path)
    assert all(model.cpt(name)[states] == entry for name, states, entry in entries(saved))


def test_a_one_line_bif_table_reads_as_in_pgmpy():
    readers = pytest.importorskip("pgmpy.readwrite")
    text = ep.network_text(NETWORK, "bif")[0]
    node = max(NETWORK.nodes, key=lambda node: len(node.parents))
    numbers = ", ".join(str(float(p)) for p in itertools.chain(*zip(*node.distributions(), strict=True)))
    start = text.index("{", text.index(f"probability ( {node.name} "))
    text = f"{text[:start]}{{\n  table {numbers};\n{text[text.index('}', start) :]}"
    assert ep.parse_network(text) == ep.from_pgmpy(readers.BIFReader(string=text).get_model()) == NETWORK


def test_credal_nets_go_to_pyagrum_and_back(tmp_path):
    gum = pytest.importorskip("pyagrum")
    credal = ep.random_sets(NETWORK, vertices=3).replace(ep.Variable("Z", ["1", "0"], rows=[[0.1, 0.9], [0.2, 0.8]]))
    assert ep.from_pyagrum(ep.to_pyagrum(credal)) == credal
    binary = ep.random_network(7, seed=2)
    propagation = gum.CNLoopyPropagation(model := ep.to_pyagrum(binary))
    # Left to itself, it stops at its first test of convergence.
    propagation.setPeriodSize(100)
    propagation.setMaxIter(100)
    propagation.makeInference()
    for name, bounds in ep.query(binary).items():
        assert propagation.marginalMin(model.current_bn().idFromName(name))[0] == pytest.approx(
            float(bounds["0"].lower)
        )
    for end in "min", "max":
        ep.write_network(binary, tmp_path / f"{end}.bif", f"bif-{end}")
    with pytest.raises(ep.InputError, match="intervalToCredal"):
        ep.from_pyagrum(gum.CredalNet(str(tmp_path / "min.bif"), str(tmp_path / "max.bif")))


@pytest.mark.parametrize(
    ("add", "chance"), [("addOR", 0.75), ("addAND", 0.25), ("addMAX", 0.75), ("addNoisyORNet", 1 - 0.9 * 0.75**2)]
)
def test_tables_that_pyagrum_does_not_store_are_computed(add, chance):
    gum = pytest.importorskip("pyagrum")
    model = gum.fastBN("a;b")
    is_noisy = "Noisy" in add
    getattr(model, add)(gum.RangeVariable("c", "", 0, 1), *[0.1] * is_noisy)
    for parent in "ab":
        model.cpt(parent).fillWith([0.5, 0.5])
        model.addWeightedArc(parent, "c", 0.5) if is_noisy else model.addArc(parent, "c")
    assert float(ep.query(ep.from_pyagrum(model), "c")["1"].lower) == pytest.approx(chance)


@pytest.mark.parametrize("ends", [(0.0095, 0.5), (0.3, 0.3000001), (1e-9, 0.25), (0.123456789, 0.123456789)])
def test_pyagrum_is_given_the_vertices_themselves(ends):
    pytest.importorskip("pyagrum")
    rows = {"A": ends, "B": (0.2, 0.4)}
    network = ep.Network(ep.Variable(name, 2, rows={0: pair, 1: (0, 1)}) for name, pair in rows.items())
    assert ep.from_pyagrum(ep.to_pyagrum(network)) == network


@pytest.mark.parametrize("ending", ["net", "xdsl"])
def test_the_hugin_and_genie_files_of_peers_are_read(ending, tmp_path):
    gum, writers = pytest.importorskip("pyagrum"), pytest.importorskip("pgmpy.readwrite")
    path = str(tmp_path / f"net.{ending}")
    writer = (writers.NETWriter if ending == "net" else writers.XDSLWriter)(ep.to_pgmpy(NETWORK))
    for save in writer.write, lambda path: gum.saveBN(ep.to_pyagrum(NETWORK), path):
        save(path)
        found = sorted(
            (name, sorted(states.items()), round(p, 12)) for name, states, p in entries(ep.read_network(path))
        )
        assert found == sorted((name, sorted(states.items()), p) for name, states, p in entries(NETWORK))
