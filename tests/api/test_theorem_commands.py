"""The commands transform, vertices and verify."""

import pytest

import exactprob as ep
from exactprob import Network, Variable
from tests.api.commands import run

ROWS = [[[0.1, 0.2, 0.7], [0.5, 0.25, 0.25]], [[0.5, 0.25, 0.25], [0, 0, 1]]]
NETWORK = Network([Variable("A", ["y", "n"], rows=[[0.2, 0.8], [0.4, 0.6]]), Variable("B", list("rgb"), ["A"], ROWS)])


@pytest.fixture
def net(tmp_path):
    ep.write_network(NETWORK, tmp_path / "net.json")
    return tmp_path / "net.json"


@pytest.mark.parametrize("kind", ["dts", "exact-binary"])
@pytest.mark.parametrize("ending", ["json", "uai"])
def test_the_reported_map_carries_a_query_to_the_written_file(net, kind, ending):
    out = net.with_name(f"out.{ending}")
    variables = run("transform", net, "--to", kind, "-o", out, "--format", "json").json()["variables"]
    found = ep.probability(ep.read_network(out), variables["A"]["states"]["y"], variables["B"]["states"]["g"])
    expected = ep.query(NETWORK, "A", {"B": "g"})["y"]
    assert (float(found.lower), float(found.upper)) == pytest.approx((float(expected.lower), float(expected.upper)))


def test_compare_reports_float_errors_and_writes_the_exact_network(net):
    out = net.with_name("out.json")
    errors = run("transform", net, "--to", "binary", "-o", out, "--compare", "--format", "json").json()["float_errors"]
    assert list(errors) == ["A", "B_b0", "B_b1"]
    assert 0 < max(errors.values()) < 1e-15
    assert ep.read_network(out) == ep.binarization(NETWORK).network


def test_local_vertices_come_with_the_control_states_of_the_dts(net):
    rows = run("vertices", net, "--variable", "B", "--format", "json").json()["variables"]["B"]["rows"]
    controlled = ep.dts(NETWORK).network
    assert [row["controls"] for row in rows] == [["c0", "c1"], ["c2", "c1"]]
    for row in rows:
        for control, vertex in zip(row["controls"], row["vertices"], strict=True):
            assert controlled.row("B", {"B_control": control}) == ep.CredalSet.precise(vertex)


def test_joint_and_marginal_vertices(net):
    assert "has 8 vertices" in run("vertices", net, "--joint").out
    assert run("vertices", net, "--marginal", "A", "--format", "csv").out.split() == ["A=y,A=n", "1/5,4/5", "2/5,3/5"]


def test_parameters_can_be_fixed_first(tmp_path):
    path = tmp_path / "symbolic.json"
    ep.write_network(Network([Variable("A", 2, rows=[["p", "1 - p"], [0, 1]])], parameters={"p": (0, 1)}), path)
    assert run("vertices", path, "--joint").status == 2
    assert run("vertices", path, "--joint", "--set", "p=1/3", "--format", "json").json()["vertices"][1] == [
        "1/3",
        "2/3",
    ]
    assert run("transform", path, "--to", "dts", "-o", tmp_path / "out.uai", "--set", "p=0.5").status == 0


def test_a_true_claim_says_what_was_checked(net):
    finished = run("verify", "theorem-1", net, "--random", 5, "--seed", 3)
    assert finished.status == 0
    assert f"{net}, 5 random networks of seed 3" in finished.out
    assert "holds on 6 networks" in finished.out


def test_a_counterexample_is_saved_only_where_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("verify", "binarization-exact").status == 1
    assert not list(tmp_path.iterdir())
    assert run("verify", "binarization-exact", "-o", "small.json").status == 1
    assert run("verify", "binarization-exact", "small.json").status == 1
    assert run("verify", "theorem-1", "small.json").status == 0
    unsaved = run("verify", "binarization-exact", "-o", "small.docx")
    assert (unsaved.status, "K(X0)" in unsaved.out, "not saved" in unsaved.err) == (2, True, True)


def test_the_output_does_not_depend_on_the_jobs():
    alone, shared = (run("verify", "l2u-exact", "--seed", 4, *jobs) for jobs in ([], ["--jobs", 2]))
    assert alone == shared
    assert alone.status == 1


def test_a_network_too_large_to_check_is_status_3(tmp_path):
    ep.write_network(ep.random_network(30), tmp_path / "large.json")
    finished = run("verify", "dts", tmp_path / "large.json", "--format", "json")
    assert (finished.status, finished.json()["verdict"], finished.json()["passed"]) == (3, "undecided", 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verify", "lema-1", "NET"], "did you mean 'lemma-1'"),
        (["verify", "2u", "NET"], "'B' has 3 states"),
        (["verify", "dts", "--random", "0"], "nothing to check"),
        (["vertices", "NET", "--variable", "b"], "did you mean 'B'"),
        (["vertices", "NET", "--variable", "B", "--joint"], "only one of"),
        (["transform", "NET", "--to", "binery", "-o", "x.json"], "did you mean 'binary'"),
    ],
)
def test_bad_input(net, arguments, message):
    finished = run(*(net if argument == "NET" else argument for argument in arguments))
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err
