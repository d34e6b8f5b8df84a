"""Making a case of a query on a network."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from flint import fmpq_mat

from exactprob.credal.formats.files import network_text, parse_network
from exactprob.credal.inference.query import probability, query
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet
from exactprob.exact.rationals import to_fmpq
from exactprob.oracle.cases import Case, value_entry
from exactprob.oracle.features import CANCELLING, DISTANT_ARCS, TINY_EVIDENCE
from exactprob.support.errors import LimitError

PAIR = ("bif-min", "bif-max")
FORMATS = {"bayes": ("bif", "xmlbif", "bayes"), "credal": ("v-credal",), "polytrees": ("v-credal", *PAIR)}
NAMELESS_FORMATS = ("bayes", "v-credal")


def network_case(
    name: str, kind: str, formats: Sequence[str], network: Network, target: str, evidence: Mapping[str, str]
) -> Case:
    """The case of a network whose numbers the formats hold exactly. It is solved as read back from the first."""
    # aGrUM, whose format the pair is, takes only identifiers as names.
    texts = {form: network_text(_numbered(network, "X") if form in PAIR else network, form)[0] for form in formats}
    written = parse_network(texts[formats[0]])
    order = {variable: position for position, variable in enumerate(network)}
    observed = sorted([order[variable], state] for variable, state in network.state_indices(evidence).items())
    positions = {"target": order[network[target].name], "evidence": observed}
    node = written.nodes[order[network[target].name]]
    evidence = {written.nodes[variable].name: written.nodes[variable].states[state] for variable, state in observed}
    result = query(written, node.name, evidence, time_limit=0)
    if result.guarantee != "tight":
        raise LimitError(f"the bounds of {target!r} could only be bracketed, and a case needs proved ones")
    bounds = result.bounds[node.name].items()
    expected: dict[str, object]
    if kind == "bayes":
        expected = {"probabilities": {state: value_entry(ends.lower_value) for state, ends in bounds}}
    else:
        expected = {
            "bounds": {
                state: {"lower": value_entry(ends.lower_value), "upper": value_entry(ends.upper_value)}
                for state, ends in bounds
            }
        }
    question = {"target": node.name, "states": list(node.states), "evidence": evidence, "positions": positions}
    features = {*_model_features(written), *_query_features(written, node.name, evidence)}
    return Case(name, kind, tuple(sorted(features)), question, expected, texts)


def certificate_of(case: Case) -> str:
    """A proof of the case's answer, about the network in its main model file."""
    result = query(parse_network(case.text), case.query["target"], case.query["evidence"], time_limit=0)
    return result.certificate(time_limit=0).text


def _numbered(network: Network, prefix: str) -> Network:
    names = {name: f"{prefix}{position}" for position, name in enumerate(network)}
    return Network.trusted(
        replace(
            node,
            name=names[node.name],
            states=tuple(map(str, range(node.size))),
            parents=tuple(names[parent] for parent in node.parents),
        )
        for node in network.nodes
    )


def distances(network: Network, start: str) -> dict[str, int]:
    """The number of arcs, in either direction, from a variable to each one that is connected to it."""
    import networkx

    return networkx.single_source_shortest_path_length(network.graph.to_undirected(as_view=True), start)


def simpler_queries(network: Network, target: str, evidence: Mapping[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Queries with less evidence, and then those whose evidence is nearer to the target, the nearest first."""
    without = {name: {other: state for other, state in evidence.items() if other != name} for name in evidence}
    yield from ((target, fewer) for fewer in without.values())
    away = cache(partial(distances, network))

    def spread(asked: tuple[str, Mapping[str, str]]) -> int:
        return sum(away(asked[0]).get(name, len(network)) for name in asked[1])

    free = [name for name in network if name != target and name not in evidence]
    moved = [(name, dict(evidence)) for name in free]
    moved += [
        (target, {**fewer, name: state})
        for fewer in without.values()
        for name in free
        for state in network[name].states
    ]
    yield from sorted((asked for asked in moved if spread(asked) < spread((target, evidence))), key=spread)


def has_loops(network: Network) -> bool:
    import networkx

    return not networkx.is_forest(network.graph)


def _model_features(network: Network) -> Iterator[str]:
    entries = {entry for node in network.nodes for distribution in node.distributions() for entry in distribution}
    rows = [row for node in network.nodes for row in node.rows]
    traits = {
        "binary": network.is_binary,
        "cancellation": any(0 < 1 - entry < CANCELLING for entry in entries),
        "deterministic": any(row.is_precise and 1 in row.vertices[0] for row in rows),
        "flat": any(map(_is_flat, rows)),
        "loops": has_loops(network),
        "non-separate": not network.is_separate,
        "unequal-parents": any(len(set(network.parent_sizes(name))) > 1 for name in network),
        "zeros": 0 in entries,
    }
    return (tag for tag, holds in traits.items() if holds)


def _is_flat(row: CredalSet) -> bool:
    """Whether a set is more than a point, and yet has no volume in its simplex."""
    return not row.is_precise and fmpq_mat([list(map(to_fmpq, vertex)) for vertex in row.vertices]).rank() < row.size


def _query_features(network: Network, target: str, evidence: Mapping[str, str]) -> Iterator[str]:
    if not evidence:
        return
    yield "evidence"
    observed = network.state_indices(evidence)
    central = Network.trusted(map(_central, network.nodes))
    if probability(central, evidence, time_limit=0).lower < TINY_EVIDENCE:
        yield "tiny-evidence"
    # Bounding the evidence costs more than the query, so it is done only where a zero could make it vanish.
    may_vanish = any(not vertex[at] for name, at in observed.items() for vertex in network[name].distributions())
    if may_vanish and probability(network, evidence, time_limit=0).lower == 0:
        yield "zero-lower-evidence"
    away = distances(network, target)
    if any(away.get(name, 0) >= DISTANT_ARCS for name in evidence):
        yield "distant-evidence"


def _central(node: Node) -> Node:
    """The precise node whose every row is the mean of its vertices."""
    rows = zip(*node.tables, strict=True) if node.tables else (row.vertices for row in node.rows)
    means = (tuple(sum(column) / len(row) for column in zip(*row, strict=True)) for row in rows)
    return replace(node, rows=tuple(CredalSet.trusted([mean]) for mean in means), tables=())
