"""Dropping the alternatives that cannot beat another one of their choice, whatever the other choices are.

Write F(v) for E[(1[event] − level)·1[e]] as a function of the other choices, when one choice takes v. If

    F(v) − μ·F(leader) ≥ 0   throughout a node, for some μ ≥ 0,

then F(v) is negative only where F(leader) is, so v need not be searched. The left side is an expectation of the same
kind, with signed entries in one table, and the relaxation bounds it. The relaxation's gap is a sum of parts from all
rows, most of which cancel in this difference. A μ other than 1 also cancels the change that v makes to P(e).

A drop holds only for the range of levels that it was shown for.
Cost of a sweep: one relaxation from the factor upward for each candidate.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.credal.inference.factors import shaped
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.relaxation import STEP_OVERHEAD, Relaxation, objective_at
from exactprob.credal.inference.search.steps import UNIT, Forward, Mix, Product, lowering_side
from exactprob.support.progress import report

_RESPONSES = 2
# Rows that the leaders never reach still need leaders of their own.
_SMOOTHING = 1e-4
_MULTIPLE_BITS = 30
_LARGEST_MULTIPLE = 2**10
_ENTRIES_AT_ONCE = 2**19
_LEAST_CANDIDATES = 6


class Guide(NamedTuple):
    """Each has a column for each node: `policies` a row for each choice, and the others one for each alternative."""

    policies: np.ndarray
    multiples: np.ndarray
    promise: np.ndarray


def guide_for(model: Model, event: np.ndarray, allowed: np.ndarray) -> Guide:
    """Good leaders, by best responses from the mixture of all that is allowed, and how the others compare with them.

    If v in the leader's place multiplies P(event, e) by 1 + a and P(not event, e) by 1 + b, any μ between the two
    passes at the leaders, and the middle leaves the most room.
    """
    batch = allowed.shape[1]
    uniform = allowed / model.by_choice(np.sum, allowed)[model.choice_of]
    weights, shares = uniform.copy(), np.zeros((model.alternatives, 2, batch))
    policies = np.zeros((len(model.counts), batch), dtype=int)

    def mixture(index: int) -> np.ndarray:
        factor = model.factors[index]
        if index not in model.spans:
            return shaped(factor.floats, factor.scope, model.sizes)
        by_row = weights[model.spans[index]].reshape(len(factor.counts), -1, batch).repeat(factor.run, axis=0)
        table = (by_row.swapaxes(1, 2) @ factor.floats).swapaxes(0, 1)
        return shaped(np.concatenate([table, table]), factor.scope, model.sizes)

    def respond(index: int, rest: np.ndarray) -> np.ndarray:
        factor, span = model.factors[index], model.spans[index]
        rows, width, states = factor.shape
        masses = factor.by_choice(factor.floats @ rest.reshape(-1, rows, states).transpose(1, 2, 0))
        masses = masses.reshape(-1, 2, batch)
        shares[span] = masses / np.maximum((masses * weights[span, None]).sum(axis=0), 1e-200)
        costs = np.where(allowed[span], shares[span, 0] - shares[span, 1], np.inf).reshape(-1, width, batch)
        policies[model.slots[index]] = best = costs.argmin(axis=1)
        weights[span] = (best[:, None] == np.arange(width)[:, None]).reshape(-1, batch) + _SMOOTHING * uniform[span]
        return mixture(index)

    sides = np.repeat([event, 1 - event], batch, axis=0)
    for _ in range(_RESPONSES):
        model.tree.sweep([*map(mixture, range(len(model.factors))), sides], model.slots, respond)
    leaders = np.take_along_axis(shares, (model.starts[:, None] + policies)[model.choice_of, None], axis=0)
    inside, outside = (shares - leaders).swapaxes(0, 1)
    middle = np.clip(1 + (inside + outside) / 2, 1 / _LARGEST_MULTIPLE, _LARGEST_MULTIPLE)
    multiples = np.where(inside * outside > 0, np.round(middle * 2**_MULTIPLE_BITS) / 2**_MULTIPLE_BITS, 1)
    return Guide(policies, multiples, (inside - outside) / np.maximum((shares + leaders).sum(axis=1), 1e-200))


class Candidates(NamedTuple):
    """In each of `nodes`, an alternative to be compared with a multiple of its leader."""

    nodes: np.ndarray
    alternatives: np.ndarray
    leaders: np.ndarray
    multiples: np.ndarray

    def taken(self, which: np.ndarray | slice) -> Candidates:
        return Candidates(*(column[which] for column in self))


class Sweep:
    """One pass over the factors of a batch of nodes, in the relaxation's order. It narrows `allowed` in place."""

    def __init__(self, relaxation: Relaxation, event: np.ndarray, levels: tuple[mpq, mpq], allowed: np.ndarray) -> None:
        self.relaxation = relaxation
        self.dropped: list[Candidates] = []
        self.effort = 2 * relaxation.effort(2 * allowed.shape[1])
        sides = np.array([objective_at(event, max(levels)), -objective_at(event, min(levels))])
        sides -= relaxation.margin(sides)
        self._state = state = Forward([sides[:, :, None], np.array([[1.0], [-1.0]])], allowed)
        for step in relaxation.steps:
            report("dropping vertices")
            state.potentials.append(step.forward(state))

    def run(self, guide: Guide) -> None:
        relaxation, state = self.relaxation, self._state
        for potential, step in enumerate(relaxation.steps, UNIT + 1):
            if self.dropped:
                state.potentials[potential] = step.forward(state)
            if relaxation.mixes.get(potential) in relaxation.model.spans:
                self._try_factor(potential, guide)

    def _try_factor(self, potential: int, guide: Guide) -> None:
        model, allowed = self.relaxation.model, self._state.allowed
        span = model.spans[self.relaxation.mixes[potential]]
        alternatives, nodes = np.nonzero(allowed[span])
        alternatives += span.start
        choices = model.choice_of[alternatives]
        leaders = model.starts[choices] + guide.policies[choices, nodes]
        candidates = Candidates(nodes, alternatives, leaders, guide.multiples[alternatives, nodes])
        candidates = candidates.taken(np.argsort(-guide.promise[alternatives, nodes], kind="stable"))
        candidates = candidates.taken(candidates.alternatives != candidates.leaders)
        self._try(potential, candidates._replace(multiples=np.ones(len(candidates.nodes))))
        left = allowed[candidates.alternatives, candidates.nodes]
        self._try(potential, candidates.taken(left & (candidates.multiples != 1)))

    def _try(self, potential: int, candidates: Candidates) -> None:
        """The most promising come first, so a batch in which all fail ends the trial."""
        path = [potential]
        while path[-1] in self.relaxation.users:
            path.append(self.relaxation.users[path[-1]])
        entries = sum(self.relaxation.sizes[member] for member in path)
        room = max(_LEAST_CANDIDATES, _ENTRIES_AT_ONCE // entries)
        for first in range(0, len(candidates.nodes), room):
            some = candidates.taken(slice(first, first + room))
            self.effort += entries * len(some.nodes) + STEP_OVERHEAD * (len(path) + 10)
            passed = some.taken(self._least_differences(path, some) >= self.relaxation.underflow)
            if not len(passed.nodes):
                return
            self._state.allowed[passed.alternatives, passed.nodes] = False
            self.dropped.append(passed)

    def _least_differences(self, path: list[int], candidates: Candidates) -> np.ndarray:
        """Only the potentials on the path from the factor to the result differ from the nodes' own."""
        relaxation = self.relaxation
        state = Forward(list(self._state.potentials), _columns(self._state.allowed, candidates.nodes))
        state.potentials[path[0]] = self._differences(path[0], candidates)
        for before, potential in pairwise(path):
            report("dropping vertices")
            step = relaxation.steps[potential - UNIT - 1]
            if isinstance(step, Product):
                own, other = (step.left, step.right) if step.left.potential == before else (step.right, step.left)
                difference = own.aligned(state.potentials)
                beside = _columns(other.aligned(state.potentials), candidates.nodes)
                if other.potential in relaxation.signed:
                    state.potentials[potential] = _least_product(difference, beside)[None]
                else:
                    state.potentials[potential] = difference * lowering_side(difference, beside)
            else:
                state.potentials[potential] = step.forward(state)
            state.potentials[before] = self._state.potentials[before]
        return state.potentials[path[-1]].ravel()

    def _differences(self, potential: int, candidates: Candidates) -> np.ndarray:
        """The factor's mixing step for the table v − μ·leader in each candidate's rows, and (1 − μ) times the others.

        Each signed entry is widened by the relaxation's rounding, as the objective is.
        """
        relaxation, model = self.relaxation, self.relaxation.model
        step = relaxation.steps[potential - UNIT - 1]
        assert isinstance(step, Mix)
        factor, nodes, multiples = step.factor, candidates.nodes, candidates.multiples
        count, width, states = factor.shape
        sides = 1 if potential in relaxation.signed else 2
        mixed = self._state.potentials[potential]
        mixed = _columns(mixed.reshape(2, count, width, -1, mixed.shape[-1]), nodes)
        if (multiples == 1).all():
            result = np.zeros((sides, *mixed.shape[1:-1], len(nodes)))
        else:
            mixed = mixed - relaxation.rounding * np.abs(mixed)
            result = np.where(multiples < 1, mixed[:sides], mixed[::-1][:sides]) * np.abs(1 - multiples)

        choices = model.choice_of[candidates.alternatives] - model.slots[relaxation.mixes[potential]].start
        rows = choices[:, None] * factor.run + np.arange(factor.run)
        own, lead = ((rows, model.option_of[which, None]) for which in (candidates.alternatives, candidates.leaders))
        first, second = factor.floats[own], multiples[:, None, None] * factor.floats[lead]
        cancelled = (factor.table[own] == factor.table[lead]) & (multiples == 1)[:, None, None]
        table = np.array([first - second, second - first]) - relaxation.rounding * (first + second) * ~cancelled
        below = step.operand.aligned(self._state.potentials)
        batch = below.shape[-1]
        below = np.broadcast_to(below, (2, *step.full_shape, batch)).reshape(2, count, states, -1, batch)
        # Axes: side, candidate, row, state, context.
        below = np.moveaxis(below, -1, 1)[:, nodes[:, None] % batch, rows]
        for side in range(sides):
            least = _least_product(table[::-1, ..., None] if side else table[..., None], below).sum(axis=2)
            result[side, rows, :, :, np.arange(len(nodes))[:, None]] = least[:, :, None]
        return result.reshape(sides, *step.shape, len(nodes))


def _columns(array: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    return array if array.shape[-1] == 1 else array.take(nodes, axis=-1)


def _least_product(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The lower side of the product of two intervals of any sign."""
    opposite = np.maximum(one[0] * other[1], one[1] * other[0])
    return np.minimum(np.minimum(one[0] * other[0], one[1] * other[1]), -opposite)
