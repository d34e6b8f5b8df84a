"""Branch and bound, to prove that no posterior probability of an event is below one level.

A node is a set of allowed alternatives. It is closed if the relaxation of E[(1[event] − level)·1[e]] is not negative.
Floats decide that where a bound on their rounding allows, and integers elsewhere. Any other node is split, after a
sweep for alternatives to drop if it looks far from closing.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.search.climbing import climb
from exactprob.credal.inference.search.dominance import Sweep, guide_for
from exactprob.credal.inference.search.incumbent import Incumbent
from exactprob.credal.inference.search.orders import Orders
from exactprob.credal.inference.search.proofs import Drop, Leaf, Proof
from exactprob.credal.inference.search.relaxation import Diagnosis, Evaluation, Relaxation, objective_at

_ENTRIES_AT_ONCE = 2**20
_LARGEST_BATCH = 1024
_BATCHES_BETWEEN_CLIMBS = 16
_CLIMBS_AT_ONCE = 8
_DIAGNOSIS_SLOWDOWN = 3
_EXACT_SLOWDOWN = 30
# A node is worth a sweep unless its few best splits promise nearly all that it lacks.
_FEW, _NEARLY = 3, 0.999
# A sweep that drops this share of a node's spare alternatives is worth another.
_PRODUCTIVE = 0.08
# Late gains of the incumbent are tiny, and drops that cover them spare a restart.
_LEEWAY = mpq(1, 2**16)
_SWEPT_ENTRIES = 2**25
_FIRST_REORDERING = 10_000_000
_REORDERING_GROWTH = 2.5
_ORDER_SHARE = 0.7
_MOST_RELUCTANCE = 4
_REAL_GAIN = 0.1
_RESTART_GAIN = 0.2
_SAMPLES = 3


class _Nodes(NamedTuple):
    """Packed masks of allowed alternatives, one a row; each one's number in the proof; and whether it is stalled."""

    masks: np.ndarray
    numbers: np.ndarray
    stalled: np.ndarray  # A sweep has just dropped little, so the node is split next.

    def taken(self, which: np.ndarray | slice) -> _Nodes:
        return _Nodes(*(column[which] for column in self))


class Search:
    """Without `orders` it only branches. A search that is interrupted cannot go on.

    It offers the incumbent every policy that it finds below the level, and the level must then be lowered.
    """

    def __init__(
        self, relaxation: Relaxation, incumbent: Incumbent, level: mpq, orders: Orders | None, recorded: bool
    ) -> None:
        self.relaxation = relaxation
        self.incumbent = incumbent
        self.level = level
        self.proof = Proof(relaxation.model) if recorded else None
        self.effort = 0
        self.lowest_level = mpq(0)  # The drops hold down to here.
        self._orders = orders
        self._sweep_credit = -math.inf  # Branching and productive sweeps earn it, and other sweeps spend it.
        self._next_reordering = 0.0
        self._reluctance = 1
        # The model narrows whenever one node is left. These place that node and its alternatives in the proof.
        self._root = self._root_drops = 0
        self._positions = np.arange(relaxation.model.alternatives)
        self._open: list[_Nodes] = []
        self._reopen()

    @property
    def finished(self) -> bool:
        return not self._open

    def advance(self) -> None:
        """Bound one batch of nodes, and narrow or split those that fail."""
        if self._orders and self.effort >= self._next_reordering:
            self._reorder(self._orders)
        relaxation, nodes = self.relaxation, self._pop()
        alone = self.finished and len(nodes.masks) == 1
        allowed = self._unpacked(nodes)
        objective = relaxation.safe_objective(self.incumbent.event, self.level)
        evaluation = Evaluation(relaxation, objective[:, None], allowed)
        self._spend(relaxation.effort(len(nodes.masks)))
        failed = evaluation.values < relaxation.underflow
        self._close(nodes.taken(~failed))
        if not failed.any():
            return
        nodes, allowed, values = nodes.taken(failed), allowed.compress(failed, axis=1), evaluation.values[failed]
        diagnosis = evaluation.diagnose(failed)
        self._spend(relaxation.effort(len(values) * _DIAGNOSIS_SLOWDOWN))
        unsure = values >= -relaxation.noise(objective, diagnosis.masses)
        self._decide_exactly(nodes.taken(unsure))
        far = self._branch(nodes, allowed, values, diagnosis, ~unsure)
        if far.any():
            self._sweep(nodes.taken(far), alone)

    def _spend(self, effort: int) -> None:
        self.effort += effort
        self._sweep_credit += effort

    def _reopen(self) -> None:
        """Start again from the last node that was alone."""
        everything = np.packbits(self.relaxation.model.everything[None], axis=1)
        self._open = [_Nodes(everything, np.array([self._root]), np.zeros(1, dtype=bool))]
        if self.proof:
            del self.proof.nodes[self._root][self._root_drops :]

    def _reorder(self, orders: Orders) -> None:
        """Spend a like effort on an order that suits the alternatives that are left."""
        model = self.relaxation.model
        self._next_reordering = max(_FIRST_REORDERING, self.effort * _REORDERING_GROWTH)
        samples = [self._unpacked(group.taken(slice(-1, None))) for group in self._open]
        nodes = np.hstack([model.everything[:, None], *samples[:: 1 + len(samples) // _SAMPLES]])
        effort = int(self.effort * _ORDER_SHARE) // self._reluctance
        objective = objective_at(self.incumbent.event, self.level)
        self.relaxation, gain = orders.improved(self.relaxation, objective, nodes, effort)
        if effort:
            self._reluctance = 1 if gain > _REAL_GAIN else min(2 * self._reluctance, _MOST_RELUCTANCE)
        # Splits that suited another order are of little use, but most of the time is still ahead.
        # Likewise the first sweep, which waits until branching alone has had its chance.
        if effort and (gain > _RESTART_GAIN or self._sweep_credit == -math.inf):
            self._sweep_credit = max(self._sweep_credit, 0)
            self._reopen()

    def _pop(self) -> _Nodes:
        entries, model = self.relaxation.entries, self.relaxation.model
        room = min(_LARGEST_BATCH, _ENTRIES_AT_ONCE // entries)
        if self._sweep_credit >= 0:
            room = min(room, _SWEPT_ENTRIES // (entries * int(model.counts.sum() - len(model.counts))))
        room = max(1, room)
        groups = []
        while self._open and room > 0:
            group = self._open.pop()
            self._push(group.taken(slice(None, -room)))
            groups.append(group.taken(slice(-room, None)))
            room -= len(group.masks)
        return _Nodes(*map(np.concatenate, zip(*groups, strict=True)))

    def _push(self, nodes: _Nodes) -> None:
        if len(nodes.masks):
            self._open.append(nodes)

    def _unpacked(self, nodes: _Nodes) -> np.ndarray:
        bits = np.unpackbits(nodes.masks, axis=1, count=self.relaxation.model.alternatives)
        return np.ascontiguousarray(bits.T, dtype=bool)

    def _close(self, nodes: _Nodes) -> None:
        if self.proof:
            leaf = Leaf(self.relaxation.schedule)
            for number in nodes.numbers.tolist():
                self.proof.nodes[number].append(leaf)

    def _decide_exactly(self, nodes: _Nodes) -> None:
        if not self.relaxation.model.exact:
            return
        room = max(1, _ENTRIES_AT_ONCE // 8 // self.relaxation.entries)
        for first in range(0, len(nodes.masks), room):
            some = nodes.taken(slice(first, first + room))
            top, bottom = map(int, self.level.as_integer_ratio())
            objective = np.array([bottom * int(inside) - top for inside in self.incumbent.event], dtype=object)
            allowed = self._unpacked(some)
            evaluation = Evaluation(self.relaxation, objective[:, None], allowed)
            self._spend(self.relaxation.effort(len(some.masks) * _EXACT_SLOWDOWN))
            failed = evaluation.values < 0
            self._close(some.taken(~failed))
            if failed.any():
                values, diagnosis = evaluation.values[failed], evaluation.diagnose(failed)
                self._branch(some.taken(failed), allowed[:, failed], values, diagnosis, failed[failed])

    def _branch(
        self, nodes: _Nodes, allowed: np.ndarray, values: np.ndarray, diagnosis: Diagnosis, failed: np.ndarray
    ) -> np.ndarray:
        """Split each failed node at the choice that gains most from depending on its context.

        Return the mask of those that are to be swept instead.
        """
        far = np.zeros_like(failed)
        if not failed.any():
            return far
        model = self.relaxation.model
        regret = np.where(allowed, diagnosis.regret, np.inf)
        least = model.by_choice(np.min, regret)
        self._look_for_incumbents(regret, least, values)
        free = model.by_choice(partial(np.sum, dtype=np.int32), allowed) > 1
        choices = np.where(free, least, -1).argmax(axis=0)
        # A node with nothing free is a single policy, and a leaf once the level is lowered to its posterior.
        splittable = failed & free.any(axis=0)
        for column in np.flatnonzero(failed & ~splittable):
            self.incumbent.offer(model, model.option_of[allowed[:, column]])
        self._close(nodes.taken(failed & ~splittable))
        if self._sweep_credit >= 0 and values.dtype == float:
            gains = np.sort(least, axis=0)[::-1][:_FEW].sum(axis=0)
            far = splittable & ~nodes.stalled & (gains < -_NEARLY * values)
        wanted = np.flatnonzero(splittable & ~far)
        halves = model.halves(allowed, diagnosis.usage, choices, wanted)
        numbers = np.zeros((2, len(wanted)), dtype=int)
        if self.proof:
            for place, column in enumerate(wanted):
                first = self._positions[halves[place] & (model.choice_of == choices[column])]
                numbers[:, place] = self.proof.split(nodes.numbers[column], first.tolist())
        children = _Nodes(np.packbits(halves, axis=1), numbers.ravel(), np.zeros(len(halves), dtype=bool))
        self._push(children.taken(np.argsort(-np.tile(values[wanted], 2), kind="stable")))
        return far

    def _look_for_incumbents(self, regret: np.ndarray, least: np.ndarray, values: np.ndarray) -> None:
        """Round the most promising relaxed solutions to policies, and climb from them."""
        model = self.relaxation.model
        losses = least.sum(axis=0)
        consistent = losses * 10**6 < -values
        if next(self.incumbent.chances) % _BATCHES_BETWEEN_CLIMBS and not consistent.any():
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

    def _sweep(self, nodes: _Nodes, alone: bool) -> None:
        """Drop what can be dropped from the nodes, and put them back."""
        whole = self._unpacked(nodes)
        spare = whole.sum(axis=0) - len(self.relaxation.model.counts)
        model, positions = self.relaxation.model.restricted(np.logical_or.reduce(whole, axis=1))
        allowed = whole[positions] & model.everything[:, None]
        event = self.incumbent.event
        guide = guide_for(model, event, allowed)
        reached = climb(model, np.tile(event, (len(spare), 1)), guide.policies.T, most_sweeps=0)
        self.incumbent.offer_best(model, reached.policies, reached.odds)
        lowest = self.lowest_level or self.level - _LEEWAY * min(self.level, 1 - self.level)
        if self.incumbent.value < lowest:
            self._push(nodes)
            return
        sweep = Sweep(Relaxation(model, self.relaxation.order), event, (lowest, self.level), allowed)
        sweep.run(guide)
        for dropped in sweep.dropped:
            self.lowest_level = lowest
            whole[positions[dropped.alternatives], dropped.nodes] = False
            if self.proof:
                pairs = (
                    self._positions[positions[which]].tolist() for which in (dropped.alternatives, dropped.leaders)
                )
                for node, *details in zip(nodes.numbers[dropped.nodes], *pairs, dropped.multiples, strict=True):
                    self.proof.nodes[node].append(Drop(sweep.relaxation.schedule, *details))
        left = whole.sum(axis=0) - len(self.relaxation.model.counts)
        productive = left <= spare * (1 - _PRODUCTIVE)
        effort = sweep.effort + 10 * sweep.relaxation.effort(len(spare))
        self.effort += effort
        self._sweep_credit += effort * (2 * productive.mean() - 1)
        if alone and 0 < left[0] < spare[0]:
            model, positions = self.relaxation.model.restricted(whole[:, 0])
            self.relaxation = Relaxation(model, self.relaxation.order)
            self._root, self._positions, whole = nodes.numbers[0], self._positions[positions], model.everything[:, None]
            self._root_drops = len(self.proof.nodes[self._root]) if self.proof else 0
        self._push(_Nodes(np.packbits(whole.T, axis=1), nodes.numbers, ~productive))
