"""Looking for an order of elimination whose relaxation is tight for its size.

An order lists each variable v, and after it ~v, the place where the alternatives of its factor are minimised over. That
comes before v's parents. The later it comes, the more is averaged out before the choice is made, and the tighter the
bound; but meanwhile the tables have an axis for the alternatives.
"""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence

import numpy as np

from exactprob.credal.inference.limits import MAX_RELAXATION_ENTRIES
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.relaxation import Relaxation, promptly
from exactprob.exact.elimination.ordering import table_size
from exactprob.support.progress import report

# Brackets narrow so slowly with time that a tighter order is worth much larger tables.
_WEIGHT_OF_SIZE = 0.17
_TEMPERATURE = 0.01
_LEAST_TRIALS = 30
_MOST_RELUCTANCE = 4
_KEPT = 6
_REAL_GAIN = 0.1


class Orders:
    """A local search over orders, which goes on from where it last stopped."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._random = random.Random(0)
        self._reluctance = 1
        self._current = Relaxation(model, promptly(model, model.children_first(table_size(model.sizes))))
        self.found = [self._current] if self._current.entries <= MAX_RELAXATION_ENTRIES else []
        self._later: dict[int, Sequence[int]] = {}
        for factor in model.factors:
            for variable in factor.own:
                self._later[~variable] = factor.given
                self._later[variable] = (~variable, *factor.given)

    def improve(self, objectives: np.ndarray, effort: int) -> None:
        """`objectives` has a column for each bound that the order should suit."""
        affordable = min(MAX_RELAXATION_ENTRIES, effort // _LEAST_TRIALS)
        weakness = least = before = self._weakness(self._current, objectives)
        effort //= self._reluctance
        while effort > 0:
            report("choosing an order")
            effort -= self._current.effort(0)
            if (order := self._neighbour(self._current.order)) == self._current.order:
                continue
            candidate = Relaxation(self._model, order)
            if candidate.entries > max(affordable, self._current.entries):
                continue
            if candidate.entries <= MAX_RELAXATION_ENTRIES:
                effort -= candidate.effort(objectives.shape[1])
            if (score := self._weakness(candidate, objectives)) <= weakness + self._random.expovariate(
                1
            ) * _TEMPERATURE:
                self._current, weakness = candidate, score
                if score < least and candidate.entries <= MAX_RELAXATION_ENTRIES:
                    least, self.found = score, [*self.found[1 - _KEPT :], candidate]
        self._reluctance = 1 if least < before - _REAL_GAIN else min(2 * self._reluctance, _MOST_RELUCTANCE)

    def improves_on(self, relaxation: Relaxation, objective: np.ndarray) -> bool:
        best, column = self.best_for(objective), objective[:, None]
        return self._weakness(best, column) < self._weakness(relaxation, column) - _REAL_GAIN

    def best_for(self, objective: np.ndarray) -> Relaxation:
        if len(self.found) == 1:
            return self.found[0]
        return min(self.found, key=lambda relaxation: self._weakness(relaxation, objective[:, None]))

    @staticmethod
    def _weakness(relaxation: Relaxation, objectives: np.ndarray) -> float:
        if relaxation.entries > MAX_RELAXATION_ENTRIES:
            return math.log(relaxation.entries)
        shortfall = np.maximum(-relaxation.at_root(objectives), 1e-200).sum()
        return math.log(shortfall) + _WEIGHT_OF_SIZE * math.log(relaxation.effort(100))

    def _neighbour(self, order: list[int]) -> list[int]:
        source = self._random.randrange(len(order))
        if order[source] < 0 and self._random.random() < 0.5:
            # As late as possible, with nothing else moved.
            parents = set(self._later[order[source]])
            goal = next((place for place, item in enumerate(order) if item in parents), len(order)) - 1
        else:
            goal = self._random.randrange(len(order))
        return _moved(order, source, goal, self._later)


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
