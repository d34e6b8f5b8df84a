import json
from pathlib import Path

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob import InputError, Network, Variable
from tests.api.commands import run

EXAMPLES = Path(__file__).parents[3] / "examples"
ODD_NAMES = [
    "<5",
    ">=7.5",
    "Asy/Patch",
    "very high",
    "a,b",
    "(0,5]",
    "é",
    "a//b",
    "property",
    "table",
    "R&D",
    "x|y",
    "7",
]


def drawn(seed, **options):
    return ep.random_network(1 + seed % 6, shape="multi", states=(1, 4), zeros=0.2, seed=seed, **options)


def again(network, format):
    return ep.parse_network(ep.network_text(network, format)[0])


def rows(network):
    return [node.rows for node in network.nodes]


@pytest.mark.parametrize("seed", range(20))
def test_json_holds_fractions_whole_tables_parameters_and_floats(seed):
    network = drawn(seed, vertices=(1, 4), non_separate=0.4, denominator=21)
    symbolic = ep.contaminate(drawn(seed % 3), "e/(1 + e*lambda)", parameters={"e": (0, 0.5), "lambda": (1, 2)})
    floats = ep.exact_binarization(drawn(seed % 2, denominator=21), mode="float").network
    for each in network, symbolic, floats:
        copy = again(each, "json")
        assert (copy, copy.notes, copy.is_float) == (each, each.notes, each.is_float)


@pytest.mark.parametrize("seed", range(20))
def test_other_formats_keep_what_they_can_hold(seed):
    precise, credal = drawn(seed, vertices=1, denominator=2**70), drawn(seed, vertices=(1, 4))
    assert again(precise, "bif") == again(precise, "xmlbif") == precise
    assert rows(again(precise, "bayes")) == rows(precise)
    assert rows(again(credal, "v-credal")) == rows(credal)
    thirds = drawn(seed, vertices=(1, 4), denominator=21)
    assert rows(again(thirds, "h-credal")) == rows(thirds)


@pytest.mark.parametrize("format", ["json", "bif", "xmlbif"])
def test_odd_names_survive(format):
    variables = [Variable(ODD_NAMES[0], ODD_NAMES, rows=[1] + [0] * (len(ODD_NAMES) - 1))]
    variables += [Variable(name, [name], [ODD_NAMES[0]], [[1]] * len(ODD_NAMES)) for name in ODD_NAMES[1:]]
    assert again(Network(variables), format) == Network(variables)


@pytest.mark.parametrize("format", ["bayes", "v-credal", "bif", "xmlbif"])
def test_a_writer_that_rounds_says_so_and_keeps_sums_and_zeros(format):
    text, notes = ep.network_text(Network([Variable("0", 4, rows=["1/3", "1/3", 0, "1/3"])]), format)
    assert ["rounded" in note for note in notes] == [True]
    copy = ep.parse_network(text)
    assert not copy.notes
    assert copy.row("0").lower[2] == 0 < abs(copy.row("0").lower[0] - mpq(1, 3)) < mpq(1, 10**16)


def test_a_pair_holds_intervals_and_says_when_it_widens(tmp_path):
    low, high = tmp_path / "min.bif", tmp_path / "max.bif.gz"
    intervals = ep.widen(drawn(4, vertices=1), 0.05)
    segment = Network([Variable("A", 3, rows=[["1/3", "1/3", "1/3"], [0.1, 0.1, 0.8]])])
    assert ep.write_network(intervals, low, "bif-min") == ep.write_network(intervals, high, "bif-max") == ()
    assert ep.read_network(low, upper=high) == intervals
    ep.write_network(segment, low, "bif-min")
    assert "outer approximation" in ep.write_network(segment, high, "bif-max")[-1]
    assert all(vertex in ep.read_network(low, upper=high).row("A") for vertex in segment.row("A").vertices)


@pytest.mark.parametrize(
    ("example", "format", "cause"),
    [
        ("sprinkler", "bif", "imprecise"),
        ("whole_tables", "v-credal", "whole tables"),
        ("contaminated", "uai", "parameters"),
    ],
)
def test_what_does_not_fit_is_refused_and_the_old_file_stays(example, format, cause, tmp_path):
    old = tmp_path / "old"
    old.write_text("kept")
    with pytest.raises(InputError, match=cause):
        ep.write_network(ep.read_network(EXAMPLES / f"{example}.json"), old, format)
    assert old.read_text() == "kept"


def test_the_examples_of_each_format_are_one_network():
    precise = ep.read_network(EXAMPLES / "commute.bif")
    assert precise == ep.read_network(EXAMPLES / "commute.xmlbif")
    assert rows(precise) == rows(ep.read_network(EXAMPLES / "commute.uai"))
    credal = ep.read_network(EXAMPLES / "commute_min.bif", upper=EXAMPLES / "commute_max.bif")
    assert credal == ep.widen(precise, 0.02)
    for name in "commute_vertices.uai", "commute_inequalities.uai":
        assert rows(ep.read_network(EXAMPLES / name)) == rows(credal)


def test_convert_writes_files_and_standard_output(tmp_path):
    done = run("convert", EXAMPLES / "sprinkler.json", tmp_path / "OUT.UAI")
    assert (done.status, done.out) == (0, "")
    assert "rounded" in done.err
    assert "no names" in done.err
    assert json.loads(run("convert", tmp_path / "OUT.UAI", "-").out)["variables"][2]["parents"] == ["0", "1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.txt"], "does not tell the format"),
        (["out.sgcl"], "--target"),
        (["out.json", "--target", "Rain"], "belong to programs"),
        (["out.json", "--to", "vcredal"], "did you mean 'v-credal'"),
        (["out.sgcl", "--target", "Grass"], "exact-binary"),
    ],
)
def test_convert_explains_misuse_and_writes_nothing(arguments, message, tmp_path):
    done = run("convert", EXAMPLES / "sprinkler.json", tmp_path / arguments[0], *arguments[1:])
    assert done.status == 2
    assert message in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["json", "bayes", "bif"])
def test_a_number_past_the_exponent_limit_is_written_so_that_it_reads_back(format):
    tiny = mpq(2, 10**100_001)
    network = ep.Network([ep.Variable("0", ["0", "1"], rows=[tiny, 1 - tiny])])
    assert ep.parse_network(ep.network_text(network, format)[0]) == network
