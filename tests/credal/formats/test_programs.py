from pathlib import Path

import pytest
import sympy

import exactprob as ep
from tests.api.commands import run

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize("seed", range(10))
def test_the_program_of_a_bayesian_query_has_its_posterior(seed):
    network = ep.random_network(6, shape="multi", states=(1, 4), vertices=1, denominator=21, seed=seed)
    target, evidence = f"X{seed % 6}", {"X5": "0", "X2": "0"}
    posterior = ep.infer(ep.query_program(network, target, evidence))
    expected = [bounds.lower for bounds in ep.query(network, target, evidence).values()]
    assert [posterior.mass(k) for k in range(len(expected))] == expected


@pytest.mark.parametrize("seed", range(10))
def test_programs_and_networks_give_equal_bounds(seed, tmp_path):
    network = ep.random_network(4, shape="multi", max_parents=2, zeros=0.2 * (seed % 2), max_choices=64, seed=seed)
    ep.write_network(network, tmp_path / "net.json")
    question = "--target", f"X{seed % 3}", "--evidence", "X3=1"
    assert run("convert", tmp_path / "net.json", tmp_path / "query.sgcl", *question).status == 0
    program = run("infer", tmp_path / "query.sgcl", "--limit", 2, "--format", "json")
    query = run("query", tmp_path / "net.json", *question, "--format", "json")
    assert program.status == query.status
    if query.status:
        return
    answer = program.json()
    for state, bounds in query.json()["bounds"][question[1]].items():
        for end in "lower", "upper":
            found = answer["ranges"]["masses"][state][end] if "ranges" in answer else answer["masses"][state]
            assert ep.read_value(found) == ep.read_value(bounds[end])


def test_names_stay_text_and_parameters_stay_symbols():
    first = ep.Variable("a b\nfail;", ["#=", "<5"], rows=["if", "1 - if"])
    second = ep.Variable("a_b_fail_", 2, [first.name], [[0.5, 0.5], [1, 0]])
    network = ep.Network([first, second], parameters={"if": (0, 1)})
    assert sympy.expand(ep.infer(ep.query_program(network, second.name)).mass(1)) == sympy.Symbol("t_if") / 2
