"""Looking for an order of elimination whose relaxation is tight for its size.

An order lists each variable v, and ~v, the place where the alternatives of its factor are minimised over. The later
that comes, the more is averaged out before the choice is made, and the tighter the bound; but meanwhile the tables have
an axis for the alternatives. Most good orders have children before parents, except around the target.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from exactprob.credal.inference.limits import MAX_RELAXATION_ENTRIES
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.relaxation import Evaluation, Relaxation, with_choices
from exactprob.exact.elimination.ordering import table_size
from exactprob.support.progress import report

# Brackets narrow so slowly with time that a tighter order is worth much larger tables.
_WEIGHT_OF_SIZE = 0.25
_TEMPERATURE = 0.01
_LEAST_TRIALS = 30
_KEPT = 4
# A node whose shortfall shrinks by this factor counts as closed.
_CLOSED = 0.01
# The shares of moves that take the target's side first, and that move one variable whatever its arcs.
_CUTS, _FREE = 0.15, 0.35


class Orders:
    """A local search over the orders of one model, whose finds all its searches share.

    `first` has children before parents if that `fits`.
    """

    def __init__(self, model: Model) -> None:
        self._random = random.Random(0)
        self._parents = {factor.own[0]: factor.given for factor in model.factors if factor.own}
        self.first = Relaxation(model, with_choices(model.children_first(table_size(model.sizes))))
        self._children_first = self.first.order
        self.fits = self.first.entries <= MAX_RELAXATION_ENTRIES
        if not self.fits:
            self.first = Relaxation(model, with_choices(model.narrow_order()))
        self._found: list[list[int]] = []

    def improved(
        self, start: Relaxation, objective: np.ndarray, nodes: np.ndarray, effort: int
    ) -> tuple[Relaxation, float]:
        """The best relaxation found for some nodes, one a column, and the logarithm of how much better it is."""
        affordable = min(MAX_RELAXATION_ENTRIES, max(start.entries, effort // _LEAST_TRIALS))
        known = [order for order in self._found if order != start.order]
        if not known and not effort:
            return start, 0
        best = current = start
        shortfalls = _shortfalls(start, objective, nodes)
        closed = _CLOSED * np.maximum(shortfalls, _CLOSED * shortfalls.max()) + 1e-200
        weakness = least = before = _weakness(start, shortfalls + closed)
        while known or effort > 0:
            report("choosing an order")
            effort -= current.effort(0)
            candidate = Relaxation(start.model, known.pop() if known else self._neighbour(current))
            if candidate.schedule == current.schedule or candidate.entries > affordable:
                continue
            effort -= candidate.effort(nodes.shape[1])
            score = _weakness(candidate, _shortfalls(candidate, objective, nodes) + closed)
            if score <= weakness + self._random.expovariate(1) * _TEMPERATURE:
                current, weakness = candidate, score
                if score < least:
                    best, least = candidate, score
        if best is not start and best.order not in self._found:
            self._found = [*self._found[1 - _KEPT :], best.order]
        return best, before - least

    def _neighbour(self, relaxation: Relaxation) -> list[int]:
        order, kind = relaxation.order, self._random.random()
        variables = [item for item in order if item >= 0]
        if kind < _CUTS:
            # Sum out the target's side of the network first.
            seeds = self._random.sample(variables, min(len(variables), self._random.randint(0, 2)))
            side = self._ancestors([relaxation.model.target, *seeds])
            first = [item for item in self._children_first if item in side]
            rest = [item for item in order if max(item, ~item) not in side]
            return with_choices(first[:: self._random.choice((1, -1))]) + rest
        variable = self._random.choice(variables)
        goal = self._random.randrange(len(order))
        if kind < _CUTS + _FREE:
            rest = [item for item in order if item not in (variable, ~variable)]
            goal = goal if self._random.random() < 0.75 else len(rest)
            return [*rest[:goal], variable, ~variable, *rest[goal:]]
        position = {item: place for place, item in enumerate(order)}
        later = {}
        for child, parents in self._parents.items():
            later[~child] = [parent for parent in parents if position[parent] > position[child]]
            later[child] = [~child, *later[~child]]
        imprecise = [relaxation.model.factors[index].own for index in relaxation.model.spans]
        if (variable,) not in imprecise or self._random.random() < 0.5:
            return _moved(order, position[variable], goal, later)
        if self._random.random() < 0.5:
            # As late as possible, with nothing else moved.
            goal = min(map(position.__getitem__, later[~variable]), default=len(order)) - 1
        return _moved(order, position[~variable], goal, later)

    def _ancestors(self, variables: Iterable[int]) -> set[int]:
        found, pending = set(), list(variables)
        while pending:
            if (variable := pending.pop()) not in found:
                found.add(variable)
                pending += self._parents[variable]
        return found


def _shortfalls(relaxation: Relaxation, objective: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    return np.maximum(-Evaluation(relaxation, objective[:, None], nodes).values, 0)


def _weakness(relaxation: Relaxation, shortfalls: np.ndarray) -> float:
    return np.log(shortfalls).mean() + _WEIGHT_OF_SIZE * math.log(relaxation.effort(100))


def _moved(order: list[int], source: int, goal: int, later: Mapping[int, Sequence[int]]) -> list[int]:
    """The order with one item moved past the goal, together with all that has to stay on that side of it."""
    carried = {order[source]}
    if source <= goal:
        passed, followers = order[source : goal + 1], set(later[order[source]])
        for item in passed:
            if item in followers:
                carried.add(item)
                followers.update(later[item])
    else:
        passed = order[goal : source + 1]
        for item in reversed(passed):
            if not carried.isdisjoint(later[item]):
                carried.add(item)
    rearranged = sorted(passed, key=lambda item: (item in carried) == (source <= goal))
    return order[: min(source, goal)] + rearranged + order[max(source, goal) + 1 :]
