import os
import sys

import pytest

import exactprob as ep
from exactprob.testing import check_suite, generate_suite, load_cases
from tests.api.commands import run


@pytest.fixture(scope="module")
def polytrees(tmp_path_factory):
    generate_suite(folder := tmp_path_factory.mktemp("polytrees"), "polytrees", 24, seed=1, size=5, jobs=1)
    return folder


@pytest.mark.parametrize("adapter", ["pgmpy", "pyagrum"])
def test_peers_pass_bayesian_cases_and_decline_the_others(suite, adapter):
    pytest.importorskip(adapter)
    generate_suite(suite, "credal", 1, size=3)
    assert check_suite(suite, adapter, jobs=1).counts == {"pass": 6, "unsupported": 1}


def test_our_floats_pass(suite, polytrees):
    generate_suite(suite, "credal", 8, size=4, jobs=1)
    assert check_suite(suite, "self-float", jobs=1).counts == {"pass": 14}
    assert check_suite(polytrees, "self-float", jobs=1).counts == {"pass": 24}


def test_pyagrums_fault_with_evidence_is_found_and_shrunk(polytrees, tmp_path):
    if pytest.importorskip("pyagrum").__version__ != "3.3.1":
        pytest.skip("the fault is known in pyAgrum 3.3.1")
    arguments = "oracle", "check", polytrees, "--against", "pyagrum-l2u", "--jobs", 1, "--format", "json"
    finished = run(*arguments, "--shrink", 1, "--shrunk", tmp_path)
    outcomes = {case["id"]: case["outcome"] for case in finished.json()["cases"]}
    assert finished.status == 1 and {outcomes[case.id] for case in load_cases(polytrees, skip="evidence")} == {"pass"}
    [small] = load_cases(tmp_path)
    assert len(ep.read_network(small.model)) == finished.json()["shrunk"][0]["variables"] <= 3
    assert "evidence" in small.features


def test_a_crash_is_shrunk_to_its_cause(suite, engine):
    def dislikes_three_states(case):
        if "discrete [ 3 ]" in case.text:
            raise OverflowError("three")
        return case.expected

    report = check_suite(suite, dislikes_three_states, shrink=1, jobs=1)
    [small] = load_cases(suite / "shrunk")
    assert "OverflowError: three" in str(report) and report.shrunk[0].case == small
    assert len(ep.read_network(small.model)) <= 2 and not small.query["evidence"]
    assert check_suite(suite, command=engine, jobs=1).counts == {"pass": 6}


def test_a_missing_extra_names_the_install_command(suite, tmp_path, monkeypatch):
    (tmp_path / "pgmpy.py").write_text("raise ImportError")
    monkeypatch.setattr(sys, "path", [os.fspath(tmp_path), *sys.path])
    finished = run("oracle", "check", suite, "--against", "pgmpy", "--jobs", 1)
    assert finished.status == 2 and "pip install '.[pgmpy]'" in finished.err


@pytest.mark.parametrize(
    ("printed", "outcome"),
    [("(1/E^2,1/2*1/E^2,1/2*1/E^2,1/2*1/E^2,1/2*1/E^2)", "pass"), ("(1,1,1,0,1)", "wrong"), ("Sum[x]", "unsupported")],
)
def test_what_psi_prints_is_read(tmp_path, monkeypatch, printed, outcome):
    (tmp_path / "m.sgcl").write_text("X ~ Bernoulli(1/2); observe 0 ~ Poisson(2); return X")
    assert run("oracle", "add", tmp_path / "m.sgcl", "-o", tmp_path / "suite").status == 0
    (binary := tmp_path / "psi").write_text(f"#!/bin/sh\necho '{printed}'\n")
    binary.chmod(0o755)
    monkeypatch.setenv("PSI", str(binary))
    assert check_suite(tmp_path / "suite", "psi", jobs=1, shrink=0).counts == {outcome: 1}


@pytest.mark.skipif("PSI" not in os.environ, reason="PSI names no binary")
def test_psi_agrees_on_finite_programs(tmp_path):
    generate_suite(tmp_path, "programs", 16, size=3, jobs=1)
    assert check_suite(tmp_path, "psi", skip="unbounded,continuous,normalize", jobs=1, shrink=0).ok
