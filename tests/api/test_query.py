import csv
import itertools
import json
from fractions import Fraction
from types import SimpleNamespace

import pytest

import exactprob as ep
from exactprob.support import progress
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


def test_a_bracket_is_returned_at_the_time_limit(save, monkeypatch):
    net = save(ep.random_network(40, shape="multi", states=3, vertices=3, seed=1))
    # The search's clock moves a second each time that it is read, however busy the machine is.
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    finished = run("query", net, "--target", "X5", "--evidence", "X39=0", "--evidence", "X38=0", "--time-limit", 1000)
    assert finished.status == 0 and "Guarantee: bracket" in finished.out and "[0." in finished.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "Rian"], "did you mean 'Rain'?"),
        (["--evidence", "Grass=wett"], "did you mean 'wet'?"),
        (["--method", "gl2"], "did you mean 'gl2u'?"),
        (["--evidence", "Grass"], "not of the form X=STATE"),
        (["--event", "Grass"], "not of the form X=STATE"),
        (["--expectation", "Rain", "--value", "yes="], "not of the form STATE=NUMBER"),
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


def test_names_may_hold_equals_signs(save, tmp_path):
    net = save(rain(states=(">=7.5", "<7.5"), name="mm>=1"))
    given = ("--evidence", "mm>=1=>=7.5")
    assert ends(run("query", net, *given, "--format", "json").json()["bounds"]["Grass"]["wet"]) == ("4/5", "9/10")
    assert ends(run("query", net, *WET, "--event", "mm>=1=>=7.5", "--format", "json").json()) == ("8/11", "9/10")
    worth = ("--expectation", "mm>=1", "--value", ">=7.5=10", "--value", "<7.5=0")
    assert ends(run("query", net, *worth, "--format", "json").json()) == ("4", "5")
    assert "observe X_mm__1 = 0;" in run("convert", net, "-", "--to", "sgcl", "--target", "Grass", *given).out
    assert "P(Grass | mm>=1 = >=7.5)" in run("oracle", "add", net, *given, "-o", tmp_path / "suite").out


@pytest.mark.parametrize(
    "line",
    [
        "convert NET LINK --to v-credal",
        "convert other.bif LINK --upper NET",
        "transform NET --to binary -o LINK",
        "verify binarization-exact NET -o LINK",
    ],
)
def test_no_command_writes_over_its_input(net, line):
    (link := net.with_name("link.json")).symlink_to(net)
    finished = run(*({"NET": net, "LINK": link}.get(word, word) for word in line.split()))
    assert finished.status == 2 and "is an input too" in finished.err and ep.read_network(net) == rain()


def test_half_a_pair_is_told_from_a_slip(tmp_path):
    for end in "min", "max":
        ep.write_network(rain(), tmp_path / f"{end}.bif", f"bif-{end}")
        assert "--upper" in run("query", tmp_path / f"{end}.bif").err
    assert "is above the upper bound" in run("query", tmp_path / "max.bif", "--upper", tmp_path / "min.bif").err
    with pytest.raises(ep.InputError, match=r"within 1/1000 of 1$"):
        ep.parse_network("variable A { type discrete [2] { a, b }; } probability (A) { table 0.5, 0.4; }")
