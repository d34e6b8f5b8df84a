import csv
import io
from pathlib import Path

import pytest
from gmpy2 import mpq

import exactprob as ep
from tests.api.commands import run

EXAMPLES = Path(__file__).parents[2] / "examples"
SPRINKLER, COMMUTE = EXAMPLES / "sprinkler.json", EXAMPLES / "commute.bif"


def test_query_takes_every_kind_of_evidence():
    weights = [f"--likelihood=Grass={item}" for item in ("wet:1", "damp:1/5..0.5", "dry:0")]
    likelihood = ep.Likelihood({"wet": 1, "damp": (0.2, 0.5), "dry": 0})
    for flags, evidence, do in [
        ([*weights, "--do", "Sprinkler=on"], {"Grass": likelihood}, {"Sprinkler": "on"}),
        (["--any-of", "Grass=wet", "--any-of", "Grass=dry"], {"Grass": ["wet", "dry"]}, None),
        (["--missing", "Grass"], {"Grass": ep.MISSING}, None),
    ]:
        found = run("query", SPRINKLER, "--target", "Rain", *flags, "--format", "json").json()["bounds"]["Rain"]["yes"]
        assert (
            mpq(found["upper"]["exact"]) == ep.query(ep.read_network(SPRINKLER), "Rain", evidence, do=do)["yes"].upper
        )
    assert "two kinds" in run("query", SPRINKLER, "--missing", "Grass", "--evidence", "Grass=wet").err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Rain,go\nyes,1\nno,much\n", "u.csv:3: row 2, column 'go'"),
        ("Rain,go\nyes,1\nyes,2\n", "rows 1 and 2 are for the same states"),
        ("Rain,go\nyes,1\n", "no value for no"),
        ("Rain,go\nyes,1\n,2\n", "row 2, column 'Rain': the state is missing"),
        ("Rain;go\nyes;1,5\nno;\n", "row 2, column 'go': the utility is missing"),
        ("Rain\nyes\nno\n", "one for each action"),
    ],
)
def test_mistakes_in_a_table_of_utilities_are_placed(tmp_path, text, message):
    (path := tmp_path / "u.csv").write_text(text)
    finished = run("decide", SPRINKLER, path)
    assert finished.status == 2
    assert message in finished.err


def test_classify_prints_the_other_cases_when_one_fails(tmp_path):
    (path := tmp_path / "cases.csv").write_text("Grass,Rain\ndry,no\n=1+1,no\nwet,yes\n")
    finished = run("classify", SPRINKLER, path, "--target", "Rain", "--format", "csv")
    assert [row["prediction"] for row in csv.DictReader(io.StringIO(finished.out))] == ["no", "", "yes | no"]
    assert finished.status == 2
    assert "cases.csv:3: row 2, column 'Grass'" in finished.err
    document = run("classify", SPRINKLER, path, "--target", "Rain", "--format", "json").json()
    assert (document["predictions"], document["scores"]["u80"]["exact"]) == ([["no"], None, ["yes", "no"]], "9/10")


def test_each_result_has_every_table_and_a_picture():
    pytest.importorskip("matplotlib")
    network = ep.read_network(COMMUTE)
    for result in [
        ep.decide(network, "Strike", {"walk": 1, "$wait_": {"yes": 0, "no": 2}}),
        ep.classify(network, "Strike", EXAMPLES / "trains.csv"),
        ep.most_probable(network),
        ep.robustness(network, "Strike", tolerance=0.1),
    ]:
        assert '"guarantee"' in result.to_json()
        assert "tabular" in result.to_latex() or "longtable" in result.to_latex()
        assert len({len(row) for row in csv.reader(io.StringIO(result.to_csv()))}) == 1
        assert "<img" in result._repr_html_()


def test_data_frames_hold_exact_numbers():
    pytest.importorskip("pandas")
    frame = ep.query(ep.read_network(SPRINKLER), "Rain", {"Grass": "wet"}).to_frame()
    assert frame.loc[0].tolist() == ["Rain", "yes", mpq(281, 1721), mpq(687, 1087)]
    assert frame["lower"].astype(float)[0] == 281 / 1721
