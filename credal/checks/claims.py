"""The claims that `verify` knows. Each check computes both sides exactly, and says how they differ, if they do."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.extensions import StrongExtension, strong_extension
from exactprob.credal.inference.messages.methods import obstacle_to_2u, obstacle_to_l2u, propagate
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet
from exactprob.credal.transforms.dts import controlled_vertices
from exactprob.credal.transforms.transformed import Transformed, binarization, dts, exact_binarization
from exactprob.support import progress
from exactprob.support.errors import ImpossibleEvidenceError, InputError

_LARGER_EVIDENCE_SETS = 6

# What an option of `random_network` may be.
Option = int | float | str | tuple[int, int] | None


class Claim(NamedTuple):
    """`fault` gives None for a network on which the claim holds. `networks` are options of `random_network`."""

    statement: str
    fault: Callable[[Network], str | None]
    networks: Mapping[str, Option]


def _theorem_1(network: Network) -> str | None:
    original, result = strong_extension(network), exact_binarization(network)
    if not (result.network.is_binary and result.network.is_separate):
        return "the exact binarization is not a binary, separately specified network"
    return _difference(original, result.strong_extension(), "the exact binarization")


def _dts(network: Network) -> str | None:
    return _difference(strong_extension(network), dts(network).strong_extension(), "the DTS")


def _lemma_1(network: Network) -> str | None:
    for node in network.nodes:
        for states, subset in _vacuous_sets(node):
            alone = Network.trusted([Node(node.name, states, rows=(CredalSet.vacuous(len(states), subset),))])
            if fault := _difference(strong_extension(alone), binarization(alone).strong_extension(), "its bits"):
                return f"for the vacuous set on {[states[state] for state in subset]}, {fault}"
    return None


def _vacuous_sets(node: Node) -> list[tuple[tuple[str, ...], tuple[int, ...]]]:
    """(states, subset) for what each row allows, and for each row of the variable's control node."""
    found = []
    rows = controlled_vertices(node)
    controls = tuple(dict.fromkeys(control for row in rows for control, _ in row))
    for row in rows:
        found.append((node.states, tuple(s for s in range(node.size) if any(vertex[s] for _, vertex in row))))
        found.append((controls, tuple(controls.index(control) for control, _ in row)))
    return list(dict.fromkeys(found))


def _binarization_outer(network: Network) -> str | None:
    """Each vertex is a product of bit conditionals; if the bits' sets hold them all, they hold every joint."""
    result = binarization(network)
    for done, node in enumerate(network.nodes):
        progress.report("checking bit conditionals", done, len(network))
        codes = [result.map.forward({node.name: state}) for state in node.states]
        for configuration, vertices in zip(network.configurations(node.name), node.row_vertices(), strict=True):
            given = result.map.forward(dict(zip(node.parents, configuration, strict=True)))
            for vertex in vertices:
                if fault := _escaping_conditional(result, given, list(zip(codes, vertex, strict=True))):
                    return f"the vertex {_listed(vertex)} of {node.name} has {fault}"
    return None


def _escaping_conditional(
    result: Transformed, given: dict[str, str], masses: list[tuple[dict[str, str], mpq]]
) -> str | None:
    """Follow one distribution down the tree of its bits, to the first conditional that its bit's set lacks."""
    branches = [(given, masses)]
    for bit in masses[0][0]:
        node, deeper = result.network[bit], []
        for context, inside in branches:
            parts = [[(code, mass) for code, mass in inside if mass and code[bit] == state] for state in node.states]
            weights = [sum((mass for _, mass in part), mpq(0)) for part in parts]
            row = result.network.row(bit, {parent: context[parent] for parent in node.parents})
            if not row.lower[1] <= (share := weights[1] / sum(weights)) <= row.upper[1]:
                return f"P({bit}={node.states[1]} | {context}) = {share}, outside [{row.lower[1]}, {row.upper[1]}]"
            deeper += [({**context, bit: state}, part) for state, part in zip(node.states, parts, strict=True) if part]
        branches = deeper
    return None


def _binarization_exact(network: Network) -> str | None:
    # A binarization has very many vertices, but a difference on the first variables is a difference on all.
    for count in range(1, len(network) + 1):
        first = Network.trusted(network[name] for name in network.order[:count])
        if fault := _difference(strong_extension(first), binarization(first).strong_extension(), "the binarization"):
            return fault
    return None


def _difference(original: StrongExtension, new: StrongExtension, name: str) -> str | None:
    sides = {"the original": original, name: new}
    for inner, outer in ((name, "the original"), ("the original", name)):
        if separation := sides[inner].outside(sides[outer]):
            vertex, (coefficients, bound) = separation
            labels = (", ".join(map("{}={}".format, original.variables, joint)) for joint in original.joint_states)
            terms = (f"{weight}·P({label})" for weight, label in zip(coefficients, labels, strict=True) if weight)
            side = " + ".join(terms).replace("+ -", "- ")
            return (
                f"the strong extension of {inner} has the vertex {_listed(vertex)}, "
                f"which violates {side} ≤ {bound}; all of {outer} satisfies that"
            )
    return None


def _listed(numbers: Sequence[mpq]) -> str:
    return f"({', '.join(map(str, numbers))})"


def _messages_are_exact(method: str) -> Callable[[Network], str | None]:
    def fault(network: Network) -> str | None:
        if obstacle := (obstacle_to_2u if method == "2u" else obstacle_to_l2u)(network):
            kind = "polytrees" if method == "2u" else "networks"
            raise InputError(f"the claim is about separately specified binary {kind}, but {obstacle}")
        extension = strong_extension(network)
        for evidence in _evidence_sets(network):
            given = f" | {', '.join(map('{}={}'.format, evidence, evidence.values()))}" if evidence else ""
            try:
                found = propagate(network, list(network), network.state_indices(evidence), method, floats=False).bounds
            except ImpossibleEvidenceError:
                found = {}
            for node in network.nodes:
                try:
                    truth = extension.bounds(node.name, evidence)[node.states[0]]
                except ImpossibleEvidenceError:
                    truth = None
                if truth != (answer := found[node.name][0] if found else None):
                    query = f"P({node.name}={node.states[0]}{given})"
                    return f"{query} is {_interval(truth)} by enumeration, and {_interval(answer)} by {method}"
        return None

    return fault


def _interval(ends: tuple[mpq, mpq] | None) -> str:
    return "undefined" if ends is None else "[{}, {}]".format(*ends)


def _evidence_sets(network: Network) -> Iterator[dict[str, str]]:
    """No evidence, each single observation, and a few larger sets that depend only on the variables' names."""
    yield {}
    for node in network.nodes:
        yield from ({name: state} for name, state in product([node.name], node.states))
    rng = random.Random(" ".join(network))
    for _ in range(_LARGER_EVIDENCE_SETS if len(network) > 1 else 0):
        observed = rng.sample(network.nodes, rng.randint(2, max(2, len(network) - 1)))
        yield {node.name: rng.choice(node.states) for node in observed}


_AWKWARD: dict[str, Option] = {"zeros": 0.15, "deterministic": 0.1, "shared": 0.2, "max_choices": 300}
_GENERAL: dict[str, Option] = {
    **_AWKWARD,
    "nodes": 3,
    "states": 5,
    "vertices": 3,
    "shape": "multi",
    "non_separate": 0.25,
}
_BINARY: dict[str, Option] = {**_AWKWARD, "nodes": 5, "states": 2, "vertices": 2}

CLAIMS = {
    "theorem-1": Claim(
        "exact binarization leaves the strong extension of the original variables unchanged", _theorem_1, _GENERAL
    ),
    "lemma-1": Claim(
        "binarization leaves a vacuous set unchanged (that on the states which a row allows, and that of its control)",
        _lemma_1,
        {**_GENERAL, "nodes": 2, "states": 9, "zeros": 0.5},
    ),
    "dts": Claim("the DTS leaves the strong extension of the original variables unchanged", _dts, _GENERAL),
    "binarization-outer": Claim(
        "the binarization's sets hold the bit conditionals of every vertex, so it is an outer approximation",
        _binarization_outer,
        {**_GENERAL, "nodes": 4, "max_choices": None},
    ),
    "binarization-exact": Claim(
        "plain binarization leaves the strong extension unchanged",
        _binarization_exact,
        {**_GENERAL, "nodes": 2, "states": 4, "max_choices": 20},
    ),
    "2u": Claim(
        "2U equals enumeration on binary polytrees, for every target, without evidence and with it",
        _messages_are_exact("2u"),
        {**_BINARY, "shape": "polytree"},
    ),
    "l2u-exact": Claim(
        "L2U equals enumeration on binary networks, for every target, without evidence and with it",
        _messages_are_exact("l2u"),
        {**_BINARY, "shape": "multi"},
    ),
}

# For users' own predicates.
DEFAULT_NETWORKS: dict[str, Option] = {**_AWKWARD, "nodes": 4, "states": 3, "vertices": 3, "shape": "multi"}
