"""The plan of a variable elimination: a tree of pairwise products, made from scopes and sizes alone.

For tables φ₁ … φₙ, variables S that are summed out, M that are maximised out and K that are kept, it computes

    f(K) = max_M Σ_S Π_i φ_i

Each variable leaves at the first product that holds all its tables; none of M leaves before all of S.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from exactprob.exact.elimination.ordering import Scope, elimination_order, fewest_neighbours_first, fill_in, table_size
from exactprob.support.errors import LimitError

_COST_WORTH_AN_ORDER = 2000


class TreewidthError(LimitError):
    """The tables of variable elimination would not fit in memory."""


class Step(NamedTuple):
    """Multiply tables over `left` and `right`, and sum or maximise out the variables that `result` lacks.

    `result` has only variables of the other two. `cost` bounds the number of products of entries.
    """

    left: Scope
    right: Scope
    result: Scope
    cost: int
    maximises: bool = False


class Plan:
    """Nodes 0 … n−1 are the n tables, node n is the constant 1, and each later node is the product of its `children`.

    The root's scope is `kept`, in that order, less any variable that no table has. `cost` counts the products of
    entries and `entries` the sizes of all nodes, both for dense tables. Planning costs O(w) for each node of width w.

    >>> plan = Plan.planned([(0,), (0, 1), (1, 2)], {0: 2, 1: 3, 2: 4}, kept=[2])
    >>> plan.scopes[plan.root], plan.cost
    ((2,), 18)
    """

    def __init__(
        self,
        scopes: Sequence[Scope],
        sizes: Mapping[int, int],
        order: Sequence[int],
        kept: Sequence[int] = (),
        maximised: Collection[int] = (),
    ) -> None:
        self.sizes = sizes
        self.leaves = self.unit = len(scopes)
        self.scopes = [*scopes, ()]
        self.children: dict[int, tuple[int, int]] = {}
        self.cost = 0
        self._entries = [math.prod(map(sizes.__getitem__, scope)) for scope in self.scopes]
        self._costs: dict[int, int] = {}
        self._holders: dict[int, set[int]] = defaultdict(set)
        self._has_lone_variables = bool(kept)
        self._maximises = bool(maximised)
        for node, scope in enumerate(scopes):
            for variable in scope:
                self._holders[variable].add(node)

        self._staying = {*kept, *maximised}
        self._eliminate(order)
        self.first_maximum = len(self.scopes)
        self._staying = set(kept)
        if maximised:
            self._eliminate(order)
        self.root = self._merge_rest(tuple(variable for variable in kept if variable in self._holders))
        self.entries = sum(self._entries)

    @classmethod
    def planned(
        cls,
        scopes: Sequence[Scope],
        sizes: Mapping[int, int],
        weight: int = 1,
        kept: Sequence[int] = (),
        maximised: Collection[int] = (),
    ) -> Self:
        """The cheapest plan of up to three orders. A slower heuristic is tried only where it may save its own time.

        `weight` says how many times dearer than one elimination in floats the use of the plan will be.
        """
        plan = cls(scopes, sizes, fewest_neighbours_first(scopes), kept, maximised)
        stages = dict.fromkeys(maximised, 1) | dict.fromkeys(kept, 2)
        for heuristic, worth in (table_size, _COST_WORTH_AN_ORDER), (fill_in, 10 * _COST_WORTH_AN_ORDER):
            if plan.cost * weight > worth * len(scopes):
                other = cls(scopes, sizes, elimination_order(scopes, heuristic(sizes), {}, stages), kept, maximised)
                plan = plan if plan.cost <= other.cost else other
        return plan

    def step_up(self, node: int) -> Step:
        """The step that makes a node from its children."""
        (left, right), scopes = self.children[node], self.scopes
        maximises = self._maximises and node >= self.first_maximum
        return Step(scopes[left], scopes[right], scopes[node], self._costs[node], maximises)

    def step_down(self, node: int, sibling: int, child: int) -> Step:
        """The step that makes the table outside a child from the one outside its parent, and its sibling."""
        outer = self.outer_scopes
        return Step(outer[node], self.scopes[sibling], outer[child], self._costs[node], self._maximises)

    def step_to_variable(self, leaf: int, variable: int) -> Step:
        """The step that makes a variable's marginal from the table outside a leaf, and the leaf's own."""
        return Step(self.outer_scopes[leaf], self.scopes[leaf], (variable,), self._entries[leaf], self._maximises)

    @cached_property
    def outer_scopes(self) -> Sequence[Scope]:
        """For each node, those of its variables that a table outside it has too."""
        if not self._has_lone_variables:
            return self.scopes
        outer: list[Scope] = [()] * len(self.scopes)
        for node, pair in reversed(self.children.items()):
            for child, sibling in pair, pair[::-1]:
                outer[child] = tuple(v for v in self.scopes[child] if v in outer[node] or v in self.scopes[sibling])
        return outer

    def _eliminate(self, order: Iterable[int]) -> None:
        holders, staying = self._holders, self._staying
        # A variable of one table leaves first, so that it widens no product.
        for variable in [v for v, nodes in holders.items() if len(nodes) == 1 and v not in staying]:
            if variable in holders:
                self._has_lone_variables = True
                self._merge(min(holders[variable]), self.unit)
        for variable in order:
            if variable in holders and variable not in staying:
                self._merge_all(holders[variable])

    def _merge_rest(self, kept: Scope) -> int:
        merged = {child for pair in self.children.values() for child in pair}
        root = self._merge_all(
            [n for n in range(len(self.scopes)) if n not in merged and n != self.unit] or [self.unit]
        )
        if self.scopes[root] != kept:
            root = root if root in self.children else self._merge(root, self.unit)
            self.scopes[root] = kept
        return root

    def _merge_all(self, nodes: Iterable[int]) -> int:
        merged, *others = sorted(nodes, key=self._entries.__getitem__)
        for other in others:
            merged = self._merge(merged, other)
        return merged

    def _merge(self, one: int, other: int) -> int:
        node, scope, entries, cost = len(self.scopes), [], 1, 1
        pair = one, other
        for variable in dict.fromkeys(self.scopes[one] + self.scopes[other]):
            holders = self._holders[variable]
            holders.difference_update(pair)
            cost *= self.sizes[variable]
            if holders or variable in self._staying:
                holders.add(node)
                scope.append(variable)
                entries *= self.sizes[variable]
            else:
                del self._holders[variable]
        self.scopes.append(tuple(scope))
        self._entries.append(entries)
        self.children[node], self._costs[node] = pair, cost
        self.cost += cost
        return node
