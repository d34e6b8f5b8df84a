"""Branch and bound for the least posterior probability of one event.

A node is a set of allowed alternatives. Its posteriors are all at least τ if the relaxation of E[(1[event] − τ)·1[e]]
is not negative. Floats decide that where a bound on their rounding allows, and integers elsewhere.

The search proves one level τ after another, on the way up to the best posterior found so far. A node that passes a
level is parked until the next, so that there is a proved outer bound whenever the search is stopped.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.limits import MAX_PARKED_BYTES
from exactprob.credal.inference.search.climbing import climb
from exactprob.credal.inference.search.incumbent import Incumbent
from exactprob.credal.inference.search.relaxation import Diagnosis, Evaluation, Relaxation

_ENTRIES_AT_ONCE = 2**20
_LARGEST_BATCH = 1024
_BATCHES_BEFORE_LEVELS = 12
_BATCHES_BETWEEN_CLIMBS = 16
_CLIMBS_AT_ONCE = 8
_EXACT_SLOWDOWN = 30


class _Nodes(NamedTuple):
    """Packed masks of allowed alternatives, one a row, and a proved lower bound on each one's posteriors."""

    masks: np.ndarray
    floors: np.ndarray

    def taken(self, which: np.ndarray | slice) -> _Nodes:
        return _Nodes(self.masks[which], self.floors[which])


def _joined(groups: list[_Nodes]) -> _Nodes:
    return _Nodes(np.concatenate([group.masks for group in groups]), np.concatenate([group.floors for group in groups]))


class Search:
    """It may be interrupted anywhere: `floor` stays proved."""

    def __init__(self, relaxation: Relaxation, incumbent: Incumbent, floor: float = 0.0) -> None:
        self.relaxation = relaxation
        self.model = model = relaxation.model
        self.incumbent = incumbent
        self.floor = floor
        self.effort = 0
        self._batches = 0
        everything = model.option_of < model.counts[model.choice_of]
        self._open = [_Nodes(np.packbits(everything[None], axis=1), np.array([floor]))]
        self._parked: list[_Nodes] = []
        self._level = math.inf
        self._stride = 0.0
        self._effort_before_level = 0

    @property
    def finished(self) -> bool:
        return self.floor >= self.incumbent.value

    def advance(self) -> None:
        """Bound one batch of nodes, and branch on those that fail."""
        if self._batches == _BATCHES_BEFORE_LEVELS or not self._open:
            self._next_level()
        self._batches += 1
        if len((nodes := self._pop()).floors):
            self._expand(nodes)
        if not self._open or self._batches % 8 == 1:
            floors = (group.floors.min() for group in self._open + self._parked)
            self.floor = max(self.floor, float(min(floors, default=math.inf)))

    def _ceiling(self) -> float:
        """A float that is no less than the incumbent."""
        return math.nextafter(float(self.incumbent.value), math.inf)

    def _next_level(self) -> None:
        """Raise the level by a stride that is tuned so that each level takes about as long as all before it."""
        nodes = _joined(self._open + self._parked)
        self.floor = max(self.floor, float(nodes.floors.min()))
        gap = self._ceiling() - self.floor
        if not self._stride:
            self._level, self._stride = self.floor, gap / 4
        elif self.effort < 1.5 * self._effort_before_level:
            self._stride *= 1.5
        elif self.effort > 2.5 * self._effort_before_level:
            self._stride /= 2
        self._effort_before_level = self.effort
        self._level = max(self._level, self.floor) + self._stride
        if nodes.masks.nbytes > MAX_PARKED_BYTES:
            self._level = math.inf
        nodes = nodes.taken(np.argsort(-nodes.floors))
        self._open, self._parked = [], []
        _push(self._open, nodes.taken(nodes.floors < self._level))
        _push(self._parked, nodes.taken((nodes.floors >= self._level) & (nodes.floors < self._ceiling())))

    def _pop(self) -> _Nodes:
        room = max(1, min(_LARGEST_BATCH, _ENTRIES_AT_ONCE // self.relaxation.entries))
        groups = [_Nodes(np.zeros((0, (self.model.alternatives + 7) // 8), dtype=np.uint8), np.zeros(0))]
        while self._open and room > 0:
            group = self._open.pop()
            _push(self._open, group.taken(slice(None, -room)))
            groups.append(group.taken(slice(-room, None)))
            room -= len(group.floors)
        nodes = _joined(groups)
        return nodes.taken(nodes.floors < self._ceiling())

    def _expand(self, nodes: _Nodes) -> None:
        final = self._level >= self.incumbent.value
        level = self.incumbent.value if final else mpq(self._level)
        allowed = self._unpacked(nodes)
        objective = self.relaxation.safe_objective(self.incumbent.event, level)
        evaluation = Evaluation(self.relaxation, objective, allowed)
        self.effort += self.relaxation.effort(len(nodes.floors))
        nodes = _Nodes(nodes.masks, np.maximum(nodes.floors, self.relaxation.floors(level, evaluation.values)))
        failed = evaluation.values < self.relaxation.underflow
        unsure = np.zeros_like(failed)
        if failed.any():
            diagnosis = evaluation.diagnose()
            unsure = failed & (evaluation.values >= -self.relaxation.noise(objective, diagnosis.masses))
            failed &= ~unsure
            self._branch(nodes, allowed, evaluation.values, diagnosis, failed)
        if not final:
            _push(self._parked, nodes.taken(~failed & (nodes.floors < self._ceiling())))
        elif self.model.exact and unsure.any():
            self._decide_exactly(nodes.taken(unsure))

    def _unpacked(self, nodes: _Nodes) -> np.ndarray:
        return np.ascontiguousarray(np.unpackbits(nodes.masks, axis=1, count=self.model.alternatives).T, dtype=bool)

    def _decide_exactly(self, nodes: _Nodes) -> None:
        room = max(1, _ENTRIES_AT_ONCE // 8 // self.relaxation.entries)
        for first in range(0, len(nodes.floors), room):
            some = nodes.taken(slice(first, first + room))
            top, bottom = map(int, self.incumbent.value.as_integer_ratio())
            objective = np.array([bottom * int(inside) - top for inside in self.incumbent.event], dtype=object)
            allowed = self._unpacked(some)
            evaluation = Evaluation(self.relaxation, objective, allowed)
            self.effort += self.relaxation.effort(len(some.floors) * _EXACT_SLOWDOWN)
            if (failed := evaluation.values < 0).any():
                self._branch(some, allowed, evaluation.values, evaluation.diagnose(), failed)

    def _branch(
        self, nodes: _Nodes, allowed: np.ndarray, values: np.ndarray, diagnosis: Diagnosis, failed: np.ndarray
    ) -> None:
        """Split each failed node at the choice that gains most from depending on its context."""
        if not failed.any():
            return
        model = self.model
        nodes, allowed, values = nodes.taken(failed), allowed[:, failed], values[failed]
        regret = np.where(allowed, diagnosis.regret[:, failed], np.inf)
        least = np.minimum.reduceat(regret, model.starts)
        self._look_for_incumbents(regret, least, values)
        free = np.add.reduceat(allowed, model.starts, dtype=int) > 1
        choices = np.where(free, least, -1).argmax(axis=0)
        # A node with nothing free is a single policy.
        splittable = free.any(axis=0)
        for column in np.flatnonzero(~splittable):
            self.incumbent.offer(model, model.option_of[allowed[:, column]])
        halves = model.halves(allowed[:, splittable], diagnosis.usage[:, failed][:, splittable], choices[splittable])
        children = _Nodes(np.packbits(halves.T, axis=1), np.tile(nodes.floors[splittable], 2))
        _push(self._open, children.taken(np.argsort(-np.tile(values[splittable], 2), kind="stable")))

    def _look_for_incumbents(self, regret: np.ndarray, least: np.ndarray, values: Any) -> None:
        """Round the most promising relaxed solutions to policies, and climb from them."""
        model = self.model
        losses = least.sum(axis=0)
        consistent = losses * 10**6 < -values
        if not consistent.any() and self._batches % _BATCHES_BETWEEN_CLIMBS != 1:
            return
        best = np.argsort(values + losses)[:_CLIMBS_AT_ONCE]
        options = np.where(
            regret[:, best] == least[:, best][model.choice_of], model.option_of[:, None], model.alternatives
        )
        policies = np.minimum.reduceat(options, model.starts).T
        if values.dtype == object:
            self.incumbent.offer(model, policies[0])
        else:
            reached = climb(model, np.tile(self.incumbent.event, (len(best), 1)), policies)
            self.incumbent.offer_best(model, reached.policies, reached.posteriors)


def _push(pool: list[_Nodes], nodes: _Nodes) -> None:
    if len(nodes.floors):
        pool.append(nodes)
