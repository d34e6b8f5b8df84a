from pathlib import Path

import pytest

import exactprob as ep
from tests.api.commands import run

TRAINS = Path(__file__).parents[2] / "examples/trains.csv"


def test_the_command_learns_what_python_does():
    finished = run("learn", TRAINS, "--arcs", "Weather -> Train; Strike", "--states", 'Strike=no, yes, "a, b"')
    graph, states = {"Weather": [], "Train": ["Weather"], "Strike": []}, {"Strike": ["no", "yes", "a, b"]}
    assert ep.parse_network(finished.out) == ep.imprecise_dirichlet(graph, TRAINS, states=states)


def test_one_state_in_two_spellings_is_not_taken_for_two(tmp_path):
    (tmp_path / "d.csv").write_text("X\ndry\nDry\ndry\n")
    assert (
        "d.csv:3: row 2, column 'X': 'Dry' may be another spelling"
        in run("learn", tmp_path / "d.csv", "--arcs", "X").err
    )
    assert run("learn", tmp_path / "d.csv", "--arcs", "X", "--states", "X=dry,Dry").status == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "give the graph"),
        (["--arcs", "Train<-Strike"], "not of the form A->B"),
        (["--naive", "Train", "--states", "Strike=no"], "trains.csv:9: row 8, column 'Strike'"),
        (["--naive", "Train", "-o", TRAINS, "--to", "json"], "would be lost"),
    ],
)
def test_bad_input_is_named(options, cause):
    finished = run("learn", TRAINS, *options)
    assert finished.status == 2 and cause in finished.err
