"""Variable elimination, as a tree of pairwise table products.

Tables are NumPy arrays of floats, exact objects or Booleans. Their first axis is a batch of independent problems, and
has length 1 in a table that all share. Float products are rescaled against underflow, so only their ratios count.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from exactprob.credal.inference.limits import MAX_EXACT_ENTRIES, MAX_FLOAT_ENTRIES
from exactprob.credal.inference.ordering import Scope, elimination_order, fill_in, table_size
from exactprob.exact.errors import LimitError
from exactprob.exact.progress import report

Visitor = Callable[[int, np.ndarray], np.ndarray | None]

_COST_WORTH_A_SECOND_ORDER = 30_000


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
        self._uses = Counter(variable for scope in scopes for variable in scope)
        self._products: dict[tuple[int, int, int], _Product] = {}

        holders = defaultdict(set)
        for node, scope in enumerate(scopes):
            for variable in scope:
                holders[variable].add(node)
        unmerged = set(range(self.leaves))
        for variable in order:
            if bucket := holders.pop(variable) & unmerged:
                node = self._merge_all(bucket)
                unmerged -= bucket
                unmerged.add(node)
                for other in self.scopes[node]:
                    holders[other].add(node)
        self.root = self._merge_all(unmerged)
        self.entries = sum(map(self._size, self.scopes))

    @classmethod
    def planned(cls, scopes: Sequence[Scope], sizes: Mapping[int, int]) -> EliminationTree:
        """The cheaper tree of two greedy orders."""
        tree = cls(scopes, sizes, elimination_order(scopes, table_size(sizes), {}))
        if tree.cost < _COST_WORTH_A_SECOND_ORDER:
            return tree
        other = cls(scopes, sizes, elimination_order(scopes, fill_in(sizes), {}))
        return tree if tree.cost <= other.cost else other

    def fits(self, floats: bool) -> bool:
        return self.entries <= (MAX_FLOAT_ENTRIES if floats else MAX_EXACT_ENTRIES)

    def check_size(self, floats: bool) -> None:
        if not self.fits(floats):
            raise TreewidthError(
                f"the network's treewidth is too large: variable elimination needs about "
                f"10^{round(math.log10(self.entries))} table entries, which is past the limit, so no bound can be "
                "proved; method gl2u in float mode gives an approximation"
            )

    def _size(self, scope: Iterable[int]) -> int:
        return math.prod(self.sizes[variable] for variable in scope)

    def _merge_all(self, nodes: Iterable[int]) -> int:
        merged, *others = sorted(nodes, key=lambda node: (self._size(self.scopes[node]), node))
        for other in others:
            left, right = self.scopes[merged], self.scopes[other]
            shared = set(left).intersection(right)
            for variable in shared:
                self._uses[variable] -= 1
            union = dict.fromkeys(left + right)
            self.cost += self._size(union)
            self.scopes.append(tuple(v for v in union if v not in shared or self._uses[v] > 1))
            self.children[len(self.scopes) - 1] = merged, other
            merged = len(self.scopes) - 1
        return merged

    def _product(self, tables: tuple[np.ndarray, np.ndarray], *nodes: int) -> np.ndarray:
        """Multiply tables over the scopes of the first two nodes, and sum down to the scope of the third."""
        left, right, result = nodes
        product = self._products.get((left, right, result))
        if product is None:
            product = _Product(self.scopes[left], self.scopes[right], self.scopes[result], self.sizes)
            self._products[left, right, result] = product
        return product(*tables)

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
                    pair = outside, self._inside(sibling, inside)
                    stack.append((child, self._product(pair, node, sibling, child), 0))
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
            left, right = self.children[node]
            known[node] = self._product((known[left], known[right]), left, right, node)
        return known[top]


class _Product:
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
        report("eliminating variables")
        product = self.multiply(
            left.transpose(self.left_axes).reshape(self.left_shape),
            right.transpose(self.right_axes).reshape(self.right_shape),
        )
        if product.dtype == float:
            product /= np.abs(product).max(axis=(1, 2, 3), keepdims=True, initial=1e-300)
        return product.reshape(self.shape).transpose(self.axes)


def _axes(scope: Sequence[int], arranged: Iterable[int]) -> list[int]:
    return [0, *(scope.index(variable) + 1 for variable in arranged)]
