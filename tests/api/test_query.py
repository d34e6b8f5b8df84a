import csv
import json
from fractions import Fraction

import pytest

import exactprob as ep
from tests.api.commands import run
from tests.api.test_formats import compile_latex

WET = ("--evidence", "Grass=wet")


def rain(states=("yes", "no"), name="Rain"):
    """P(yes | wet) runs from 0.4·0.8 / (0.4·0.8 + 0.6·0.2) = 8/11 to 0.5·0.9 / (0.5·0.9 + 0.5·0.1) = 9/10."""
    cause = ep.Variable(name, states, rows=dict(zip(states, [(0.4, 0.5), (0.5, 0.6)], strict=True)))
    rows = [[[0.8, 0.2], [0.9, 0.1]], [[0.1, 0.9], [0.2, 0.8]]]
    return ep.Network([cause, ep.Variable("Grass", ["wet", "dry"], [name], rows=rows)])


@pytest.fixture
def save(tmp_path):
    def save(network):
        ep.write_network(network, tmp_path / "net.json")
        return tmp_path / "net.json"

    return save


@pytest.fixture
def net(save):
    return save(rain())


def ends(entry):
    return entry["lower"]["exact"], entry["upper"]["exact"]


def test_text_says_what_the_bounds_are(net):
    finished = run("query", net, *WET, "--digits", 4)
    assert (finished.status, finished.err) == (0, "")
    assert "Given Grass = wet" in finished.out and "true lower and upper probabilities" in finished.out
    assert finished.out.splitlines()[-2].split() == ["Rain", "yes", "0.7273", "8/11", "0.9", "9/10"]


def test_json_has_the_documented_shape(net):
    document = run("query", net, *WET, "--format", "json").json()
    labels = {"format": "exactprob-result/1", "mode": "exact", "method": "auto", "guarantee": "tight", "notes": []}
    assert labels.items() <= document.items() and document["seconds"].keys() == {"parse", "infer"}
    assert list(document["bounds"]) == ["Rain"] and ends(document["bounds"]["Rain"]["yes"]) == ("8/11", "9/10")


@pytest.mark.parametrize("method", ["auto", "enumerate", "2u", "l2u", "bin", "gl2u", "ls"])
def test_float_mode_promises_nothing(net, method):
    document = run("query", net, *WET, "--method", method, "--mode", "float", "--format", "json").json()
    lower = document["bounds"]["Rain"]["yes"]["lower"]
    assert (document["guarantee"], lower["status"], lower["exact"]) == ("none", "float", None)
    assert float(lower["decimal"]) == pytest.approx(8 / 11, abs=0.05 if method == "gl2u" else 1e-12)


def test_compare_gives_the_floats_true_error(net):
    lower = run("query", net, *WET, "--compare", "--format", "json").json()["bounds"]["Rain"]["yes"]["lower"]
    error = abs(Fraction(float(lower["float"])) / Fraction(8, 11) - 1)
    assert lower["exact"] == "8/11" and lower["relative_error"] == pytest.approx(error, rel=0.05, abs=0)
    assert "relative error" in run("query", net, "--compare").out


def test_csv_has_a_row_for_each_state(net):
    rows = list(csv.DictReader(run("query", net, *WET, "--format", "csv").out.splitlines()))
    assert [(row["state"], row["lower exact"], row["upper"]) for row in rows] == [
        ("yes", "8/11", "0.9"),
        ("no", "1/10", "0.27272727272727273"),
    ]


def test_latex_compiles_with_awkward_names(save, tmp_path):
    net = save(rain(("<5%", "a_b"), "R&D"))
    compile_latex(run("query", net, "--evidence", "R&D=<5%", "--compare", "--format", "latex").out, tmp_path)


def test_events_and_expectations(net, save):
    both = run("query", net, "--event", "Rain=yes", "--event", "Grass=wet", "--format", "json").json()
    assert ends(both) == ("8/25", "9/20")
    assert ends(run("query", net, "--event", "Rain=yes", "--event", "Rain=no", "--format", "json").json()) == ("1", "1")
    worth = ("--value", "yes=10", "--value", "no=-10")
    assert ends(run("query", net, "--expectation", "Rain", *worth, "--format", "json").json()) == ("-2", "0")
    assert ends(run("query", save(rain(("5", "0"))), "--expectation", "Rain", "--format", "json").json()) == (
        "2",
        "5/2",
    )


def test_a_state_may_hold_an_equals_sign(save):
    document = run("query", save(rain((">=7.5", "<7.5"))), "--evidence", "Rain=>=7.5", "--format", "json").json()
    assert ends(document["bounds"]["Grass"]["wet"]) == ("4/5", "9/10")


def test_an_evidence_file_and_its_conflicts(net, tmp_path):
    (file := tmp_path / "wet.evid").write_text("1 1 0\n")
    assert "8/11" in run("query", net, "--evidence-file", file).out
    assert "in the evidence file" in run("query", net, "--evidence-file", file, "--evidence", "Grass=dry").err


@pytest.mark.parametrize("format", ["json", "bif"])
def test_each_witness_attains_its_bound_and_stays_in_its_folder(save, tmp_path, format):
    net, folder = save(rain(("../a", "../A"))), tmp_path / "witnesses"
    document = run("query", net, *WET, "--witness", folder, "--witness-format", format, "--format", "json").json()
    assert len({path.name.casefold() for path in folder.iterdir()}) == 4
    for index, entry in enumerate(document["bounds"]["Rain"].values()):
        for side, path in entry["witnesses"].items():
            again = list(ep.query(ep.read_network(path), "Rain", {"Grass": "wet"}).values())[index]
            assert again.lower == again.upper == Fraction(entry[side]["exact"])


def test_the_answer_survives_a_file_that_cannot_be_written(net):
    finished = run("query", net, *WET, "--witness", net / "inside-a-file")
    assert finished.status == 2 and "8/11" in finished.out and "cannot make the folder" in finished.err


def test_a_bracket_is_returned_at_the_time_limit(save):
    net = save(ep.random_network(40, shape="multi", states=3, vertices=3, seed=1))
    finished = run("query", net, "--target", "X5", "--evidence", "X39=0", "--evidence", "X38=0", "--time-limit", 0.3)
    assert finished.status == 0 and "Guarantee: bracket" in finished.out and "[0." in finished.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "Rian"], "did you mean 'Rain'?"),
        (["--evidence", "Grass=wett"], "did you mean 'wet'?"),
        (["--method", "gl2"], "did you mean 'gl2u'?"),
        (["--evidence", "Grass"], "not of the form X=STATE"),
        ([*WET, "--evidence", "Grass=dry"], "both 'wet' and 'dry'"),
        (["--target", "Rain", "--event", "Rain=yes"], "different questions"),
        (["--expectation", "Rain"], "not numbers"),
        (["--value", "yes=1"], "needs --expectation"),
        (["--case", "1"], "needs --evidence-file"),
        (["--witness", "w", "--method", "gl2u"], "no witnesses"),
        (["--time-limit", "nan"], "not a finite number"),
        (["--digits", "0"], "--digits"),
        (["--plot", "picture.doc"], "must end in .png"),
        (["--set", "eps=1"], "no parameter 'eps'"),
    ],
)
def test_bad_usage_gets_one_message(net, arguments, message):
    finished = run("query", net, *arguments)
    assert (finished.status, finished.out, finished.err.count("\n")) == (2, "", 1) and message in finished.err


def test_python_writes_what_the_command_writes(net):
    result = ep.query(rain(), evidence={"Grass": "wet"})
    assert str(result) + "\n" == run("query", net, *WET).out
    assert result.to_csv(digits=3) == run("query", net, *WET, "--format", "csv", "--digits", 3).out
    assert result.to_latex() == run("query", net, *WET, "--format", "latex").out
    assert ends(json.loads(result["Rain"]["yes"].to_json())) == ("8/11", "9/10")
