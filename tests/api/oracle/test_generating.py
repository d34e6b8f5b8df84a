import json
from collections import Counter
from pathlib import Path

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.oracle.features import FEATURES, NETWORK_FEATURES
from exactprob.testing import add_cases, assert_matches, cases, check_suite, generate_suite, load_cases
from tests.api.commands import run

EXAMPLES = Path(__file__).parents[3] / "examples"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("kind", ["bayes", "credal", "polytrees"])
def test_answers_equal_enumeration_on_every_file_as_written(kind):
    for case in cases(kind, 16, seed=3, size=3):
        positions = case.query["positions"]
        for format, path in case.files.items():
            if format == "bif-max":
                continue
            network = ep.read_network(path, upper=case.files["bif-max"] if format == "bif-min" else None)
            target, nodes = network.nodes[positions["target"]], network.nodes
            evidence = {
                nodes[variable].name: nodes[variable].states[state] for variable, state in positions["evidence"]
            }
            result = ep.query(network, target.name, evidence, method="enumerate")
            assert_matches(case, {"bounds": [result[state] for state in target.states]}, absolute=0)
            assert not any("rescaled" in note for note in network.notes)


def test_a_short_series_reaches_every_aim():
    tags = Counter(tag for case in cases("credal", 24) for tag in case.features)
    assert set(NETWORK_FEATURES) - {"non-separate", "binary"} <= tags.keys() <= FEATURES
    assert all("binary" in case.features and "loops" not in case.features for case in cases("polytrees", 6))


def test_a_suite_depends_on_its_seed_alone(generated, tmp_path, scheduler):
    generate_suite(tmp_path / "cluster", "bayes", 6, seed=1, size=5, scheduler=scheduler)
    arguments = "oracle", "generate", "--kind", "bayes", "--seed", 1, "--size", 5, "-o", tmp_path / "two"
    assert run(*arguments, "--count", 6, "--jobs", 2).status == 0
    assert contents(tmp_path / "cluster") == contents(tmp_path / "two") == contents(generated)
    assert cases("bayes", 3, seed=1, size=5) == load_cases(generated)[:3]
    assert cases("bayes", 1, seed=2, size=5)[0].text != load_cases(generated)[0].text


def test_an_interrupted_run_resumes(suite, generated):
    for name in ["bayes-s1-0001.json", "bayes-s1-0002.bif", *(path.name for path in suite.glob("*-0005.*"))]:
        (suite / name).unlink()
    kept = (suite / "bayes-s1-0000.json").stat()
    assert generate_suite(suite, "bayes", 6, seed=1, size=5, jobs=1) == 3
    assert contents(suite) == contents(generated) and (suite / "bayes-s1-0000.json").stat().st_ino == kept.st_ino
    assert generate_suite(suite, "bayes", 2, seed=1, size=5) == 0 and contents(suite) == contents(generated)


@pytest.mark.parametrize("name", ["bayes-s1-0000.json", "bayes-s1-0000.bif", "bayes-s1.suite"])
def test_files_that_are_not_ours_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    finished = run("oracle", "generate", "--kind", "bayes", "--count", 1, "--seed", 1, "-o", tmp_path)
    assert finished.status == 2 and name in finished.err
    assert (tmp_path / name).read_text() == '{"mine": true}' and not list(tmp_path.glob("*.xml"))


def test_two_sizes_are_never_mixed(suite):
    with pytest.raises(ep.InputError, match="made with size 5"):
        generate_suite(suite, "bayes", 9, seed=1)


def test_a_case_that_cannot_be_solved_in_time_is_missed_by_no_check(tmp_path):
    with pytest.raises(ep.LimitError, match=r"1 of 1 cases could not be solved.*no answer within"):
        generate_suite(tmp_path, "credal", 1, size=200, case_time_limit=1e-4)
    assert check_suite(tmp_path, results=tmp_path).counts == {"damaged": 1}


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"kind": "bays"}, ep.InputError),
        ({"count": 0}, ep.InputError),
        ({"count": 10**11}, ep.InputError),
        ({"seed": "1"}, TypeError),
        ({"size": 1}, ep.InputError),
        ({"jobs": 0}, ep.InputError),
        ({"case_time_limit": -1}, ep.InputError),
        ({"sead": 1}, TypeError),
    ],
)
def test_bad_options_raise_before_anything_is_written(tmp_path, options, error):
    with pytest.raises(error):
        generate_suite(tmp_path / "new", **{"kind": "bayes", **options})
    assert not (tmp_path / "new").exists()


def test_cases_of_the_first_format_still_open():
    [case] = load_cases(Path(__file__).with_name("version_1"), only="polytrees")
    assert_matches(case, {"bounds": {"0": ["8/11", "9/10"], "1": ["1/10", "3/11"]}}, absolute=0)
    assert case.expected["bounds"]["0"]["lower"]["decimal"] == "0." + "72" * 19 + "73"


def test_our_own_json_is_a_reply():
    [case] = load_cases(Path(__file__).with_name("version_1"))
    arguments = "query", case.model, "--format", "json"
    assert_matches(case, run(*arguments, "--evidence", "1=0").json(), absolute=0)
    with pytest.raises(AssertionError, match=r"not the case.s evidence"):
        assert_matches(case, run(*arguments).json())


def test_a_users_network_keeps_its_names(tmp_path):
    arguments = "oracle", "add", EXAMPLES / "sprinkler.json", "--evidence", "Grass=wet", "-o", tmp_path
    assert run(*arguments).status == run(*arguments).status == 0
    network = ep.read_network(EXAMPLES / "sprinkler.json")
    own = load_cases(tmp_path)
    assert sorted(case.query["target"] for case in own) == sorted(set(network) - {"Grass"})
    for case in own:
        result = ep.query(network, case.query["target"], {"Grass": "wet"})
        assert_matches(case, {"bounds": result}, absolute=1e-15)
    assert "did you mean 'Rain'" in run(*arguments, "--target", "rain").err


def test_fractions_are_answered_as_the_file_holds_them(tmp_path):
    [case] = add_cases(tmp_path, ep.Network([ep.Variable("../é <5", ["a", "b"], rows=["1/3", "2/3"])]))
    assert case.path.parent == tmp_path and "rounded" in case.notes[0]
    exact = json.loads(case.path.read_text())["expected"]["probabilities"]["a"]["exact"]
    assert mpq(exact) == ep.read_network(case.model).nodes[0].rows[0].vertices[0][0] != mpq(1, 3)


def test_whole_tables_stay_tied(tmp_path):
    tables = [[[0.9, 0.1], [0.1, 0.9]], [[0.1, 0.9], [0.9, 0.1]]]
    network = ep.Network([ep.Variable("A", 2, rows=[0.5, 0.5]), ep.Variable("B", 2, ["A"], tables=tables)])
    [case] = add_cases(tmp_path, network, "B")
    assert case.kind == "credal" and "non-separate" in case.features and load_cases(tmp_path) == [case]
    assert_matches(case, {"probabilities": [0.5, 0.5]}, absolute=0)
