"""Branch and bound for the least posterior probability of one event.

A node is a set of allowed alternatives. Its posteriors are all at least τ if the relaxation of E[(1[event] − τ)·1[e]]
is not negative. Floats decide that where a bound on their rounding allows, and integers elsewhere.

The search proves one level τ after another, on the way up to the best posterior found so far. A node that passes a
level is parked until the next, so that there is a proved outer bound whenever the search is stopped.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.search.climbing import climb
from exactprob.credal.inference.search.incumbent import Incumbent
from exactprob.credal.inference.search.relaxation import Diagnosis, Evaluation, Relaxation

_ENTRIES_AT_ONCE = 2**20
_LARGEST_BATCH = 1024
_FIRST_EFFORT = 2_000_000
_FIRST_STRIDE = 0.7
_LEVEL_SHARE = 0.35
_NEGLIGIBLE_GAP = 1e-6
_BATCHES_BETWEEN_CLIMBS = 16
_CLIMBS_AT_ONCE = 8
_DIAGNOSIS_SLOWDOWN = 3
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
    """It may be interrupted anywhere: `floor` stays proved. Past `room` bytes of nodes it parks no more."""

    def __init__(self, relaxation: Relaxation, incumbent: Incumbent, floor: float, room: int) -> None:
        self.relaxation = relaxation
        self.model = model = relaxation.model
        self.incumbent = incumbent
        self.floor = floor
        self.effort = 0
        self._room = room
        self._batches = 0
        everything = model.option_of < model.counts[model.choice_of]
        self._open = [_Nodes(np.packbits(everything[None], axis=1), np.array([floor]))]
        self._parked: list[_Nodes] = []
        self._level = math.inf
        self._passed = floor
        self._stride = math.inf
        self._effort_before_level = 0

    @property
    def finished(self) -> bool:
        return self.floor >= self.incumbent.value

    def advance(self) -> None:
        """Bound one batch of nodes, and branch on those that fail."""
        self._pace()
        self._batches += 1
        if len((nodes := self._pop()).floors):
            self._expand(nodes)
        if not self._open or self._batches % 8 == 1:
            floors = (group.floors.min() for group in self._open + self._parked)
            self.floor = max(self.floor, float(min(floors, default=math.inf)))

    def _ceiling(self) -> float:
        """A float that is no less than the incumbent."""
        return math.nextafter(float(self.incumbent.value), math.inf)

    def _set_level(self) -> None:
        """Aim at the level that leaves e^−stride of the gap, and sort the nodes into those below it and the others."""
        nodes = _joined(self._open + self._parked)
        self._passed = max(self._passed, float(nodes.floors.min()))
        ceiling = self._ceiling()
        self._level = ceiling - (ceiling - self._passed) * math.exp(-self._stride)
        if self._level >= ceiling * (1 - _NEGLIGIBLE_GAP) or nodes.masks.nbytes + nodes.floors.nbytes > self._room:
            self._level = math.inf
        self._effort_before_level = self.effort
        nodes = nodes.taken(np.argsort(-nodes.floors))
        self._open, self._parked = [], []
        _push(self._open, nodes.taken(nodes.floors < self._level))
        _push(self._parked, nodes.taken((nodes.floors >= self._level) & (nodes.floors < ceiling)))

    def _pace(self) -> None:
        """Keep each level a fraction of the work before it, so that little is lost when the search is stopped."""
        share = (self.effort - self._effort_before_level) / max(self._effort_before_level, _FIRST_EFFORT)
        if not self._open:
            self._passed = max(self._passed, self._level)
            self._stride *= min(2, _LEVEL_SHARE / max(share, 1e-9)) ** 0.7
        elif share > 2 * _LEVEL_SHARE:
            self._stride = min(self._stride / 2, _FIRST_STRIDE)
        else:
            return
        self._set_level()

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
        evaluation = Evaluation(self.relaxation, objective[:, None], allowed)
        self.effort += self.relaxation.effort(len(nodes.floors))
        nodes = _Nodes(nodes.masks, np.maximum(nodes.floors, self.relaxation.floors(level, evaluation.values)))
        failed = evaluation.values < self.relaxation.underflow
        if not final:
            _push(self._parked, nodes.taken(~failed & (nodes.floors < self._ceiling())))
        if not failed.any():
            return
        nodes, allowed, values = nodes.taken(failed), allowed.compress(failed, axis=1), evaluation.values[failed]
        diagnosis = evaluation.diagnose(failed)
        self.effort += self.relaxation.effort(len(values) * _DIAGNOSIS_SLOWDOWN)
        unsure = values >= -self.relaxation.noise(objective, diagnosis.masses)
        self._branch(nodes, allowed, values, diagnosis, ~unsure)
        if not final:
            _push(self._parked, nodes.taken(unsure))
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
            evaluation = Evaluation(self.relaxation, objective[:, None], allowed)
            self.effort += self.relaxation.effort(len(some.floors) * _EXACT_SLOWDOWN)
            if (failed := evaluation.values < 0).any():
                values, diagnosis = evaluation.values[failed], evaluation.diagnose(failed)
                self._branch(some.taken(failed), allowed[:, failed], values, diagnosis, failed[failed])

    def _branch(
        self, nodes: _Nodes, allowed: np.ndarray, values: np.ndarray, diagnosis: Diagnosis, failed: np.ndarray
    ) -> None:
        """Split each failed node at the choice that gains most from depending on its context."""
        if not failed.any():
            return
        model = self.model
        regret = np.where(allowed, diagnosis.regret, np.inf)
        least = model.by_choice(np.min, regret)
        self._look_for_incumbents(regret, least, values)
        free = model.by_choice(partial(np.sum, dtype=np.int32), allowed) > 1
        choices = np.where(free, least, -1).argmax(axis=0)
        # A node with nothing free is a single policy.
        splittable = failed & free.any(axis=0)
        for column in np.flatnonzero(failed & ~splittable):
            self.incumbent.offer(model, model.option_of[allowed[:, column]])
        halves = model.halves(allowed, diagnosis.usage, choices, np.flatnonzero(splittable))
        children = _Nodes(np.packbits(halves, axis=1), np.tile(nodes.floors[splittable], 2))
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
            self.incumbent.offer_best(model, reached.policies, reached.odds)


def _push(pool: list[_Nodes], nodes: _Nodes) -> None:
    if len(nodes.floors):
        pool.append(nodes)
