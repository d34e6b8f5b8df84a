"""The entries of a network in float64, and how far a float network lies from its exact twin."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from gmpy2 import mpq

from exactprob.credal.network import Network, checked_network
from exactprob.credal.nodes import Node, Table
from exactprob.credal.sets import CredalSet, Distribution
from exactprob.support.errors import InputError, suggestion

MODES = ("exact", "float")


def in_mode(network: Network, mode: str) -> Network:
    """The network itself in exact mode, and with every entry rounded to a float in float mode."""
    checked_network(network)
    if mode not in MODES:
        raise InputError(f"a transformation's mode is 'exact' or 'float', not {mode!r}{suggestion(str(mode), MODES)}")
    if mode == "exact":
        return network
    if network.parameters:
        raise InputError("float mode needs numbers, and the network has parameters; fix them, or use exact mode")
    return Network.trusted(map(_float_node, network.nodes), notes=network.notes)


def _floats(distributions: Iterable[Distribution]) -> Table:
    return tuple(tuple(map(float, distribution)) for distribution in distributions)


def _float_node(node: Node) -> Node:
    rows = tuple(CredalSet.trusted(dict.fromkeys(_floats(row.vertices))) for row in node.rows)
    return replace(node, rows=rows, tables=tuple(map(_floats, node.tables)))


def float_errors(exact: Network, rounded: Network) -> dict[str, float | None]:
    """For each variable, the greatest relative error of a lower or upper probability.

    It is None where rounding merged vertices, so that the tables no longer correspond.
    """
    return {node.name: _error(node, rounded[node.name]) if node.name in rounded else None for node in exact.nodes}


def _error(exact: Node, rounded: Node) -> float | None:
    if (exact.size, exact.row_count) != (rounded.size, rounded.row_count):
        return None
    pairs = {(id(row), id(twin)): (row, twin) for row, twin in zip(exact.rows, rounded.rows, strict=True)}
    return max(
        float(abs(mpq(near) - true) / (true or 1))
        for row, twin in pairs.values()
        for true, near in zip((*row.lower, *row.upper), (*twin.lower, *twin.upper), strict=True)
    )
