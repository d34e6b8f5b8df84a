"""Fuzz each reader of networks and evidence. Whatever is accepted must be a valid network that JSON round-trips.

python -m benchmarks.fuzz_networks [SECONDS] [SEED]
"""

import sys
import tempfile
from pathlib import Path

import exactprob as ep
from benchmarks.fuzzing import Target, fuzz
from exactprob.credal.formats.bif import parse_bif_pair
from exactprob.credal.formats.evidence import parse_evidence

EXAMPLES = Path(__file__).parents[1] / "examples"
GATES = "BAYES 4 2 2 2 2 4 1 0 2 0 1 3 0 1 2 3 1 2 3 2 .5 .5 NOT 1 0 1 1 AND 2 0 1 2 1 1 NOISY-OR 2 .5 .8 2 1 2 2 1 0"
DIALECTS = Path(__file__).parents[1] / "tests/credal/formats/dialects"
GATES_XDSL = """<smile><nodes>
<cpt id="A"><state id="y"/><state id="n"/><probabilities>0.2 0.8</probabilities></cpt>
<deterministic id="B"><state id="y"/><state id="n"/><parents>A</parents>
<resultingstates>n y</resultingstates></deterministic>
<noisymax id="C"><state id="y"/><state id="n"/><parents>A B</parents><strengths>0 1 1 0</strengths>
<parameters>0.9 0.1 0 1 0.5 0.5 0 1 0.01 0.99</parameters></noisymax>
</nodes></smile>"""


def examples(*names: str) -> list[str]:
    return [(EXAMPLES / name).read_text() for name in names]


def check(network: ep.Network) -> None:
    try:
        assert network.is_float or ep.Network(network.nodes, parameters=network.parameters) == network
        assert ep.parse_network(ep.network_text(network)[0]) == network
    except ep.InputError as error:
        raise AssertionError(f"an accepted network is not valid: {error}") from error


def read(text: str) -> None:
    check(ep.parse_network(text))


def learn(text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "data.csv")).write_bytes(text.encode(errors="replace"))
        check(ep.imprecise_dirichlet("naive", path, target="Train"))


def targets() -> dict[str, Target]:
    commute = ep.read_network(EXAMPLES / "commute.bif")
    floats = ep.network_text(ep.dts(ep.random_network(2), mode="float").network)[0]
    (upper,) = examples("commute_max.bif")
    json_words = [
        '"lower"',
        '"tables"',
        '"bounds"',
        '"coefficients"',
        '"notes"',
        '"arithmetic": "float",',
        "eps",
        "^99",
    ]
    bif_words = ["table", "default", "property", "variable", "probability", "network", "type", "discrete"]
    xml_words = ["<!DOCTYPE a [<!ENTITY b 'c'>]>", "&b;", "&#0;", "<![CDATA[", "]]>", "<GIVEN>Train</GIVEN>", "utf-16"]
    hugin_words = [
        "class C {",
        "node",
        "potential",
        "subtype = interval;",
        "state_values = (0 1 2);",
        "model_data",
        "%",
    ]
    return {
        "BAYES": Target(read, [*examples("commute.uai"), GATES], ["AND", "OR", "NOT", "NOISY-OR"]),
        "V-CREDAL": Target(read, examples("commute_vertices.uai")),
        "H-CREDAL": Target(read, examples("commute_inequalities.uai")),
        "BIF": Target(read, examples("commute.bif"), bif_words),
        "BIF pair": Target(
            lambda text: check(parse_bif_pair(text, None, upper, None)), examples("commute_min.bif"), bif_words
        ),
        "XMLBIF": Target(read, examples("commute.xmlbif"), xml_words),
        "NET": Target(read, examples("commute.net"), hugin_words),
        "XDSL": Target(read, [*examples("commute.xdsl"), GATES_XDSL], [*xml_words, "<parents>A</parents>"]),
        "dialects": Target(read, [path.read_text("latin-1") for path in sorted(DIALECTS.iterdir())], bif_words),
        "CSV": Target(learn, examples("trains.csv"), ["NA", "Total", "Train", "1.0"]),
        "JSON": Target(
            read, [*examples("sprinkler.json", "whole_tables.json", "contaminated.json"), floats], json_words
        ),
        "evidence": Target(
            lambda text: parse_evidence(text, commute),
            [*examples("commute.uai.evid", "commute.evi"), "1 2 0"],
            ["[QUERY]"],
        ),
    }


if __name__ == "__main__":
    seconds, seed = [*map(int, sys.argv[1:]), *[600, 0][len(sys.argv) - 1 :]]
    sys.exit(bool(fuzz(targets(), seconds, seed)))
