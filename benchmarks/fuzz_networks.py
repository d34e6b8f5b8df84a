"""Fuzz each reader of networks and evidence. Whatever is accepted must be a valid network that JSON round-trips.

python -m benchmarks.fuzz_networks [SECONDS] [SEED]
"""

import sys
from pathlib import Path

import exactprob as ep
from benchmarks.fuzzing import Target, fuzz
from exactprob.credal.formats.bif import parse_bif_pair
from exactprob.credal.formats.evidence import parse_evidence

EXAMPLES = Path(__file__).parents[1] / "examples"
GATES = "BAYES 4 2 2 2 2 4 1 0 2 0 1 3 0 1 2 3 1 2 3 2 .5 .5 NOT 1 0 1 1 AND 2 0 1 2 1 1 NOISY-OR 2 .5 .8 2 1 2 2 1 0"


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
    return {
        "BAYES": Target(read, [*examples("commute.uai"), GATES], ["AND", "OR", "NOT", "NOISY-OR"]),
        "V-CREDAL": Target(read, examples("commute_vertices.uai")),
        "H-CREDAL": Target(read, examples("commute_inequalities.uai")),
        "BIF": Target(read, examples("commute.bif"), bif_words),
        "BIF pair": Target(
            lambda text: check(parse_bif_pair(text, None, upper, None)), examples("commute_min.bif"), bif_words
        ),
        "XMLBIF": Target(read, examples("commute.xmlbif"), xml_words),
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
