"""Binarization (Eq. 5–6 of Antonucci, Zaffalon, Sun and de Campos), and exact binarization: DTS, then that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain

from exactprob.credal.limits import MAX_BIT_ROWS, check_size
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import ONE, CredalSet, Distribution
from exactprob.credal.transforms.dts import with_controls
from exactprob.credal.transforms.maps import VariableMap, unused_name
from exactprob.support import progress

BIT_STATES = ("0", "1")
_LIMIT_NOTE = (
    "at some parameter values a vertex gives lower bits probability 0; "
    "the conditional of the next bit is then its limit, if it has one"
)

# For each bit of a variable, its set in each context of the lower bits.
BitRows = list[list[CredalSet]]


def bit_count(size: int) -> int:
    return max(1, (size - 1).bit_length())


def to_bits(network: Network) -> tuple[Network, VariableMap]:
    result, bits = _binarized(network)
    return result, VariableMap(network, bits, {})


def to_controlled_bits(network: Network) -> tuple[Network, VariableMap]:
    controlled, names = with_controls(network)
    result, bits = _binarized(controlled)
    controls = {name: bits[control] for name, (control,) in names.controls.items()}
    return result, VariableMap(network, {name: bits[name] for name in network}, controls)


def _binarized(network: Network) -> tuple[Network, dict[str, tuple[str, ...]]]:
    bits = _bit_names(network)
    counts = [(2 ** len(bits[n.name]) - 1) << sum(len(bits[p]) for p in n.parents) for n in network.nodes]
    check_size(sum(counts), MAX_BIT_ROWS, "the binarization", "rows")
    splitter = _Splitter(network)
    nodes = []
    for done, node in enumerate(network.nodes):
        progress.report("binarizing", done, len(network))
        own = bits[node.name]
        split = [*splitter.split_rows(node), splitter.uniform(node.size)]
        padded = [split[row] for row in _padded_rows(network.parent_sizes(node.name))]
        parents = tuple(bit for parent in node.parents for bit in reversed(bits[parent]))
        states = node.states if node.size == 2 else BIT_STATES
        for place, name in enumerate(own):
            rows = tuple(chain.from_iterable([row[place] for row in padded]))
            nodes.append(Node(name, states, parents + own[:place][::-1], rows))
    notes = (*network.notes, _LIMIT_NOTE) if splitter.may_divide_by_zero else network.notes
    return Network.trusted(nodes, parameters=network.parameters, notes=notes), bits


def _bit_names(network: Network) -> dict[str, tuple[str, ...]]:
    bits: dict[str, tuple[str, ...]] = {}
    made: set[str] = set()
    for node in network.nodes:
        places = range(bit_count(node.size))
        names = (unused_name(f"{node.name}_b{place}", network, made) for place in places)
        bits[node.name] = (node.name,) if node.size == 2 else tuple(names)
        made.update(bits[node.name])
    return bits


def _padded_rows(sizes: Sequence[int]) -> list[int]:
    """The row for each configuration of the parents' bits; -1 where a parent is in a dummy state."""
    rows = [0]
    for size in sizes:
        states = range(2 ** bit_count(size))
        rows = [row * size + state if row >= 0 and state < size else -1 for row in rows for state in states]
    return rows


class _Splitter:
    """Turns credal sets into sets for their bits. Equal results share one object, which keeps large tables small.

    Contexts of probability 0 do not matter to the strong extension, but L2U gives them weight. They are filled so
    that this does little harm, and so that no dummy state is ever reached.
    """

    def __init__(self, network: Network) -> None:
        self.ranges = network.parameters
        one = 1.0 if network.is_float else ONE
        self.zero = one * 0
        self.may_divide_by_zero = False
        self._sets: dict[tuple[Distribution, ...], CredalSet] = {}
        self._split: dict[int, BitRows] = {}
        self._never_set = self._hull([(one, self.zero)])
        self.uniform = cache(lambda size: self._bit_rows([(one / size,) * size]))

    def split_rows(self, node: Node) -> list[BitRows]:
        if node.tables:
            return [self._bit_rows(vertices) for vertices in node.row_vertices()]
        for row in node.rows:
            if id(row) not in self._split:
                self._split[id(row)] = self._bit_rows(row.vertices)
        return [self._split[id(row)] for row in node.rows]

    def _hull(self, weights: Sequence[Distribution]) -> CredalSet:
        """The least set that holds the distribution of a bit for each pair of weights."""
        points = [(unset / total, is_set / total) for unset, is_set in weights for total in [unset + is_set]]
        if self.ranges:
            from exactprob.credal.parameters import parametric_set
            from exactprob.credal.parametric import can_vanish

            self.may_divide_by_zero |= any(can_vanish(sum(pair), self.ranges) for pair in weights)
            return parametric_set(points, self.ranges)
        if isinstance(self.zero, float):
            # A control's rational beside a float gives an mpfr.
            points = [(float(unset), float(is_set)) for unset, is_set in points]
        if len(points) > 1:
            # Floats near 1 may tie where their complements do not.
            points.sort(key=lambda point: (point[1], -point[0]))
        ends = (points[0],) if points[0] == points[-1] else (points[0], points[-1])
        if (found := self._sets.get(ends)) is None:
            found = self._sets[ends] = CredalSet.trusted(ends)
        return found

    def _bit_rows(self, vertices: Sequence[Distribution]) -> BitRows:
        size = len(vertices[0])
        masses = [{state: mass for state, mass in enumerate(vertex) if mass} for vertex in vertices]
        rows = []
        for place in reversed(range(bit_count(size))):
            contexts = 2**place
            weights = defaultdict(list)
            for mass in masses:
                for context in {state % contexts for state in mass}:
                    pair = mass.get(context, self.zero), mass.pop(context + contexts, self.zero)
                    weights[context].append(pair)
                    mass[context] = pair[0] + pair[1]
            row = [self._never_set] * contexts
            if len(weights) < contexts:
                # The bit's mean distribution over the vertices, wherever setting it leads to a real state.
                unset, is_set = map(sum, zip(*chain.from_iterable(weights.values()), strict=True))
                real = min(contexts, size - contexts)
                row[:real] = [self._hull([(unset, is_set)])] * real
            for context, pairs in weights.items():
                row[context] = self._hull(pairs)
            rows.append(row)
        return rows[::-1]
