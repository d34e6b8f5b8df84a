import json
import subprocess
import sys
from pathlib import Path

import pytest

import exactprob as ep
from exactprob.oracle.suites import read_suite
from tests.api.commands import run

SPRINKLER = Path(__file__).parents[2] / "examples" / "sprinkler.json"


@pytest.fixture
def proof(tmp_path):
    path = tmp_path / "proof.json"
    assert run("query", SPRINKLER, "--target", "Rain", "--evidence", "Grass=wet", "--certificate", path).status == 0
    return path


def test_the_lone_checker_agrees_with_the_command(proof, tmp_path):
    (script := tmp_path / "check.py").write_text(run("check", "--show-checker").out)
    for status in 0, 1:
        alone = subprocess.run([sys.executable, "-I", "-S", script, proof], capture_output=True, encoding="utf-8")
        checked = run("check", proof)
        assert (alone.returncode, checked.status, alone.stdout + alone.stderr) == (status, status, checked.out)
        proof.write_text(proof.read_text().replace("281/1721", "282/1721"))


def test_the_network_is_compared_with_a_file(proof, tmp_path):
    ep.write_network(ep.contaminate(ep.read_network(SPRINKLER), "1e-30"), other := tmp_path / "other.json")
    assert run("check", proof, "--network", SPRINKLER).status == 0
    finished = run("check", proof, "--network", other)
    assert (finished.status, "Proved" in finished.out, "another network" in finished.out) == (1, False, True)


@pytest.mark.parametrize(
    ("question", "claim"),
    [
        (["--event", "Rain=no", "--event", "Grass=wet", "--event", "Grass=damp"], "[77/300, 9/20], tight"),
        (["--expectation", "Rain", "--value", "yes=-1", "--value", "no=2"], "E([-1, 2] by Rain) is in [11/10, 17/10]"),
    ],
)
def test_events_and_expectations(tmp_path, question, claim):
    assert run("query", SPRINKLER, *question, "--certificate", tmp_path / "p").status == 0
    assert claim in run("check", tmp_path / "p").out


def test_mistakes_are_refused_before_the_work(tmp_path):
    (network := tmp_path / "net.json").write_text(SPRINKLER.read_text())
    for arguments in (
        ["query", network, "--certificate", network],
        ["query", network, "--certificate", tmp_path / "p", "--method", "ls"],
        ["query", network, "--certificate", tmp_path / "p", "--mode", "float"],
        ["check"],
        ["check", tmp_path / "absent"],
        ["oracle", "generate", "--kind", "programs", "--certificates", "-o", tmp_path / "suite"],
    ):
        assert run(*arguments)[:2] == (2, "")
    assert list(tmp_path.iterdir()) == [network]
    assert run("check", network).status == 1


@pytest.mark.parametrize("kind", ["bayes", "credal", "polytrees"])
def test_a_suite_gets_a_certificate_for_each_case(tmp_path, kind):
    generate = "oracle", "generate", "--kind", kind, "--jobs", 1, "-o", tmp_path
    assert run(*generate, "--count", 2).status == run(*generate, "--count", 4, "--certificates").status == 0
    suite = read_suite(tmp_path)
    assert (len(suite.cases), suite.damaged) == (4, {})
    for case in suite.cases:
        path = tmp_path / f"{case.id}.certificate.json"
        assert run("check", path, "--network", case.model).status == 0
        claims = json.loads(path.read_text())["bounds"][case.query["target"]]
        truths = {state: {"lower": str(t.lower), "upper": str(t.upper)} for (_, state), t in case.truths().items()}
        assert claims == truths
