"""Variable elimination, as a tree of pairwise table products.

Tables are NumPy arrays of floats, exact objects or Booleans. Their first axis is a batch of independent problems, and
has length 1 in a table that all share. Float products are rescaled against underflow, so only their ratios count.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from exactprob.exact.elimination.ordering import Scope, elimination_order, fewest_neighbours_first, fill_in, table_size
from exactprob.support.errors import LimitError
from exactprob.support.progress import report

Visitor = Callable[[int, np.ndarray], np.ndarray | None]

MAX_FLOAT_ENTRIES = 2**26
MAX_EXACT_ENTRIES = 2**24

_COST_WORTH_AN_ORDER = 2000
_LARGEST_DIRECT_PRODUCT = 1000


class TreewidthError(LimitError):
    """The tables of variable elimination would not fit in memory."""


class EliminationTree:
    """A plan to multiply tables and sum out all their variables. Each variable is in at least two scopes.

    Nodes 0 … n−1 are the n tables, and each later node is the product of its two `children`.
    """

    def __init__(self, scopes: Sequence[Scope], sizes: Mapping[int, int], order: Iterable[int]) -> None:
        self.sizes = sizes
        self.leaves = len(scopes)
        self.scopes = list(scopes)
        self.children: dict[int, tuple[int, int]] = {}
        self.cost = 0
        self._entries = [math.prod(map(sizes.__getitem__, scope)) for scope in scopes]
        self._costs: dict[int, int] = {}
        self._plans: dict[tuple[int, int], _MatrixProduct] = {}
        self._holders: dict[int, set[int]] = defaultdict(set)
        for node, scope in enumerate(scopes):
            for variable in scope:
                self._holders[variable].add(node)
        for variable in order:
            if variable in self._holders:
                self._merge_all(self._holders[variable])
        self.root = self._merge_all(node for node, scope in enumerate(self.scopes) if not scope)
        self.entries = sum(self._entries)

    @classmethod
    def planned(cls, scopes: Sequence[Scope], sizes: Mapping[int, int], weight: int = 1) -> EliminationTree:
        """The cheapest tree of up to three orders. A slower heuristic is tried only where it may save its own time.

        `weight` says how many times dearer than one float elimination the use of the tree will be.
        """
        tree = cls(scopes, sizes, fewest_neighbours_first(scopes))
        for heuristic, worth in (table_size, _COST_WORTH_AN_ORDER), (fill_in, 10 * _COST_WORTH_AN_ORDER):
            if tree.cost * weight > worth * len(scopes):
                other = cls(scopes, sizes, elimination_order(scopes, heuristic(sizes), {}))
                tree = tree if tree.cost <= other.cost else other
        return tree

    def fits(self, floats: bool) -> bool:
        return self.entries <= (MAX_FLOAT_ENTRIES if floats else MAX_EXACT_ENTRIES)

    def check_size(self, floats: bool) -> None:
        if not self.fits(floats):
            raise TreewidthError(
                f"the network's treewidth is too large: variable elimination needs about "
                f"10^{round(math.log10(self.entries))} table entries, which is past the limit, so no bound can be "
                "proved; method gl2u in float mode gives an approximation"
            )

    def _merge_all(self, nodes: Iterable[int]) -> int:
        merged, *others = sorted(nodes, key=self._entries.__getitem__)
        for other in others:
            node, kept, entries, cost = len(self.scopes), [], 1, 1
            pair = merged, other
            for variable in dict.fromkeys(self.scopes[merged] + self.scopes[other]):
                holders = self._holders[variable]
                holders.difference_update(pair)
                cost *= self.sizes[variable]
                if holders:
                    holders.add(node)
                    kept.append(variable)
                    entries *= self.sizes[variable]
                else:
                    del self._holders[variable]
            self.scopes.append(tuple(kept))
            self._entries.append(entries)
            self.children[node], self._costs[node] = pair, cost
            self.cost += cost
            merged = node
        return merged

    def _product(self, one: np.ndarray, other: np.ndarray, left: int, right: int, result: int) -> np.ndarray:
        """Multiply tables over the scopes of two nodes, and sum down to that of a third: a parent and its children."""
        scopes = self.scopes[left], self.scopes[right], self.scopes[result]
        if self._costs[max(left, result)] * max(len(one), len(other)) <= _LARGEST_DIRECT_PRODUCT:
            return _direct_product(one, other, *scopes)
        if (left, result) not in self._plans:
            self._plans[left, result] = _MatrixProduct(*scopes, self.sizes)
        return self._plans[left, result](one, other)

    def sweep(self, tables: Sequence[np.ndarray], wanted: Iterable[int], visit: Visitor) -> None:
        """Call `visit(leaf, rest)` for each wanted leaf, where `rest` is the product of all the other tables, summed
        down to the leaf's scope. If `visit` returns a table, that is the leaf's from then on.

        Cost: at most three times that of one elimination.
        """
        leads_to_wanted = dict.fromkeys(range(self.leaves), False) | dict.fromkeys(wanted, True)
        for node, (left, right) in self.children.items():
            leads_to_wanted[node] = leads_to_wanted[left] or leads_to_wanted[right]
        inside = dict(enumerate(tables))
        changed = False
        # An entry is a node with the table outside it, and the number of its children that are done.
        stack = [(self.root, np.ones(1, dtype=tables[0].dtype), 0)]
        while stack:
            node, outside, done = stack.pop()
            if node < self.leaves:
                if (table := visit(node, outside)) is not None:
                    inside[node], changed = table, True
            elif done < 2:
                stack.append((node, outside, done + 1))
                child, sibling = self.children[node][done], self.children[node][1 - done]
                if leads_to_wanted[child]:
                    report("eliminating variables")
                    product = self._product(outside, self._inside(sibling, inside), node, sibling, child)
                    stack.append((child, _rescaled(product), 0))
            elif changed:
                inside.pop(node, None)

    def rests(self, tables: Sequence[np.ndarray], wanted: Iterable[int]) -> dict[int, np.ndarray]:
        """For each wanted leaf, the product of all the other tables, summed down to its scope."""
        found: dict[int, np.ndarray] = {}
        self.sweep(tables, wanted, found.__setitem__)
        return found

    def _inside(self, top: int, known: dict[int, np.ndarray]) -> np.ndarray:
        """The product of the tables below a node, from the products that are known."""
        missing = [] if top in known else [top]
        for node in missing:
            missing += (child for child in self.children[node] if child not in known)
        for node in reversed(missing):
            report("eliminating variables", node - self.leaves, len(self.children))
            left, right = self.children[node]
            known[node] = _rescaled(self._product(known[left], known[right], left, right, node))
        return known[top]


def _rescaled(table: np.ndarray) -> np.ndarray:
    """Floats are scaled back up before they can underflow, and down before they can overflow."""
    if table.dtype != float:
        return table
    if len(table) == 1 and 1e-20 < abs(table.item(0)) < 1e20:
        return table
    return table / np.abs(table).max(axis=tuple(range(1, table.ndim)), keepdims=True, initial=1e-300)


def _direct_product(one: np.ndarray, other: np.ndarray, left: Scope, right: Scope, result: Scope) -> np.ndarray:
    label = (left + right).index
    return np.einsum(one, [..., *map(label, left)], other, [..., *map(label, right)], [..., *map(label, result)])


class _MatrixProduct:
    """The product of two tables, summed over the variables that the result lacks, as a stack of matrix products."""

    def __init__(self, left: Scope, right: Scope, result: Scope, sizes: Mapping[int, int]) -> None:
        shared = [v for v in left if v in right and v in result]
        summed = [v for v in left if v not in result]
        only_left = [v for v in left if v not in right]
        only_right = [v for v in right if v not in left]
        stack, inner, rows, columns = (
            math.prod([sizes[v] for v in group]) for group in (shared, summed, only_left, only_right)
        )
        self.left_axes = _axes(left, shared + only_left + summed)
        self.left_shape = -1, stack, rows, inner
        self.right_axes = _axes(right, shared + summed + only_right)
        self.right_shape = -1, stack, inner, columns
        made = shared + only_left + only_right
        self.shape = [-1, *(sizes[v] for v in made)]
        self.axes = _axes(made, result)
        self.multiply = np.matmul if summed else np.multiply

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        product = self.multiply(
            left.transpose(self.left_axes).reshape(self.left_shape),
            right.transpose(self.right_axes).reshape(self.right_shape),
        )
        return product.reshape(self.shape).transpose(self.axes)


def _axes(scope: Sequence[int], arranged: Iterable[int]) -> list[int]:
    return [0, *(scope.index(variable) + 1 for variable in arranged)]
