"""A network's tables as arrays, converted once and kept for as long as the network lives."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpq, mpz

from exactprob.credal.limits import check_size
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import Distribution
from exactprob.exact.elimination.tree import MAX_FLOAT_ENTRIES
from exactprob.support.progress import report

# Past this many extra bits, a common denominator makes integers slower than fractions.
_LONGEST_COMMON_DENOMINATOR = 4096


class NodeArrays(NamedTuple):
    """`table` has axes (row, alternative, state). A row with fewer alternatives than others repeats its first."""

    table: np.ndarray
    counts: np.ndarray
    rows: np.ndarray


class NetworkArrays:
    """Exact tables are scaled to integers where that is quicker."""

    def __init__(self, network: Network, floats: bool) -> None:
        self.constants = {node.name: state for node in network.nodes if (state := _only_state(node)) is not None}
        self._floats = floats
        self._nodes: dict[str, NodeArrays] = {}

    def of(self, node: Node) -> NodeArrays:
        if node.name not in self._nodes:
            report("reading the tables", len(self._nodes))
            self._nodes[node.name] = self._converted(node)
        return self._nodes[node.name]

    def _converted(self, node: Node) -> NodeArrays:
        sets: Sequence[Sequence[Distribution]] = [row.vertices for row in node.rows] or list(
            zip(*node.tables, strict=True)
        )
        counts = np.array(list(map(len, sets)))
        check_size(len(sets) * int(counts.max()) * node.size, MAX_FLOAT_ENTRIES, f"variable {node.name!r}", "entries")
        entries = [entry for vertices in sets for vertex in vertices for entry in vertex]
        vertices = np.array(list(map(float, entries))) if self._floats else _exact_array(entries)
        options = np.arange(counts.max())
        positions = (counts.cumsum() - counts)[:, None] + np.where(options < counts[:, None], options, 0)
        table = vertices.reshape(-1, node.size)[positions]
        return NodeArrays(table, counts[:1] if node.tables else counts, np.arange(len(sets)))


_kept: dict[tuple[int, bool], NetworkArrays] = {}


def arrays_of(network: Network, floats: bool) -> NetworkArrays:
    # Networks compare by content, which is slow, so they are told apart by identity.
    key = id(network), floats
    if key not in _kept:
        _kept[key] = NetworkArrays(network, floats)
        weakref.finalize(network, _kept.pop, key, None)
    return _kept[key]


def _only_state(node: Node) -> int | None:
    """The state of a variable that has only one, or of a root that is certain to be in one."""
    if node.size == 1:
        return 0
    if node.parents or not node.is_precise:
        return None
    possible = [state for state, chance in enumerate(next(node.distributions())) if chance]
    return possible[0] if len(possible) == 1 else None


def _exact_array(entries: list[mpq]) -> np.ndarray:
    if all(type(entry) is mpq for entry in entries):
        common = _common_denominator({entry.denominator for entry in entries})
        entries = [int(entry * common) for entry in entries] if common else entries
    return np.fromiter(entries, dtype=object, count=len(entries))


def _common_denominator(denominators: set[mpz]) -> mpz | None:
    """The least common multiple, or None if it is far longer than any one denominator."""
    longest = max(denominators).bit_length() + _LONGEST_COMMON_DENOMINATOR
    common = 1
    for denominator in denominators:
        common = gmpy2.lcm(common, denominator)
        if common.bit_length() > longest:
            return None
    return common
