"""Eliminating children first with one potential, so that each row can be chosen against what lies below it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from exactprob.credal.inference.factors import Factor, holders_of
from exactprob.exact.elimination.ordering import Scope, elimination_order, table_size


class Stage:
    """One factor takes in the potential over `before`, and leaves one over `after`: its parents and the *context*."""

    def __init__(self, factor: Factor, before: Scope, sizes: Mapping[int, int]) -> None:
        context = tuple(variable for variable in before if variable not in factor.scope)
        larger = factor.scope + context
        self.factor, self.after = factor, factor.given + context
        self.entries = math.prod(map(sizes.__getitem__, self.after))
        self._before = [sizes[variable] for variable in before]
        self._larger = [sizes[variable] for variable in larger]
        self._axes = [before.index(variable) for variable in larger if variable in before]
        self._new = tuple(axis for axis, variable in enumerate(larger) if variable not in before)

    def spread(self, potentials: np.ndarray) -> np.ndarray:
        """Flat potentials over `before`, with the axes (potential, row, state, context)."""
        count, (rows, _, states) = len(potentials), self.factor.shape
        arranged = potentials.reshape(count, *self._before).transpose(0, *(axis + 1 for axis in self._axes))
        widened = np.expand_dims(arranged, tuple(axis + 1 for axis in self._new))
        return np.broadcast_to(widened, (count, *self._larger)).reshape(count, rows, states, -1)

    def gathered(self, weights: np.ndarray) -> np.ndarray:
        """The transpose of `spread`: weights with the axes (row, state, context), summed to flat ones over `before`."""
        summed = weights.reshape(1, *self._larger).sum(axis=tuple(axis + 1 for axis in self._new))
        return summed.transpose(0, *(np.argsort(self._axes) + 1).tolist()).ravel()


def children_first(
    factors: Sequence[Factor], start: Scope, sizes: Mapping[int, int], lateness: Mapping[int, int]
) -> list[Stage]:
    """A stage for each factor, from a potential over `start`. Variables of greater `lateness` wait while they can."""
    parents = {factor.own[0]: factor.given for factor in factors if factor.own}
    order = elimination_order((factor.scope for factor in factors), table_size(sizes), parents, lateness)
    holders = holders_of(factors)
    # A variable's own factor comes after all the others that hold it.
    ordered = (factor for variable in order for factor in sorted(holders[variable], key=lambda held: bool(held.own)))
    stages: list[Stage] = []
    for factor in dict.fromkeys([*ordered, *factors]):
        stages.append(Stage(factor, stages[-1].after if stages else start, sizes))
    return stages
