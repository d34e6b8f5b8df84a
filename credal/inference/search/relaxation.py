"""An outer bound on the least expectation of a function of the target, jointly with the evidence.

Variables are eliminated children first, and each local choice may depend on every variable still in scope. That
only adds freedom, so the result is a lower bound, and it is exact when one alternative is left for each choice.

A potential is an array with axes (side, *variables, batch). The one that holds the objective has one side. The
others are non-negative, and have two sides: their least value, and minus their greatest. So every step minimises.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactprob.credal.inference.factors import Factor
from exactprob.credal.inference.ordering import Scope
from exactprob.credal.inference.search.model import Model
from exactprob.exact.progress import report

_OBJECTIVE, _UNIT = 0, 1
_STEP_OVERHEAD = 4000
# All operations together lose less than this to underflow, since no row of a float table sums to more than 1.
_UNDERFLOW = 1e-300
_ABSORBED_EVIDENCE = 1e-200


class _Operand(NamedTuple):
    """A potential, and how to lay its axes along those of a larger scope."""

    potential: int
    axes: tuple[int, ...]
    shape: tuple[int, ...]

    def aligned(self, potentials: Sequence[np.ndarray]) -> np.ndarray:
        table = potentials[self.potential]
        return table.transpose(self.axes).reshape(len(table), *self.shape, table.shape[-1])

    def gathered(self, weights: np.ndarray) -> np.ndarray:
        """The reverse of `aligned`: weights on the larger scope, summed onto the potential's own entries."""
        lacking = tuple(axis for axis, size in enumerate(self.shape, 1) if size == 1)
        return weights.sum(axis=lacking).transpose(np.argsort(self.axes))


class _Product(NamedTuple):
    left: _Operand
    right: _Operand

    def forward(self, potentials: Sequence[np.ndarray]) -> np.ndarray:
        left, right = self.left.aligned(potentials), self.right.aligned(potentials)
        return left * self._multiplier(left, right)

    def backward(self, potentials: Sequence[np.ndarray], weights: dict[int, np.ndarray], weight: np.ndarray) -> None:
        left, right = self.left.aligned(potentials), self.right.aligned(potentials)
        weights[self.left.potential] = self.left.gathered(weight * self._multiplier(left, right))
        sizes = np.abs(left) if len(left) == 2 else np.concatenate([np.maximum(left, 0), np.maximum(-left, 0)])
        weights[self.right.potential] = self.right.gathered(weight * sizes)

    @staticmethod
    def _multiplier(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.abs(right) if len(left) == 2 else np.where(left >= 0, right[0], -right[1])


class _Forget(NamedTuple):
    """Take the least over the states of some variables."""

    potential: int
    axes: tuple[int, ...]

    def forward(self, potentials: Sequence[np.ndarray]) -> np.ndarray:
        return potentials[self.potential].min(axis=self.axes)


class _Choice(NamedTuple):
    """Multiply by a factor, sum its own variable out, and take the least over its alternatives."""

    factor: int
    operand: _Operand
    by_row: bool  # Whether the operand differs from row to row.
    full_shape: tuple[int, ...]
    shape: tuple[int, ...]

    def outcomes(self, potentials: Sequence[np.ndarray], table: np.ndarray) -> np.ndarray:
        """Axes: side, row, alternative, context, batch."""
        operand = self.operand.aligned(potentials)
        sides, batch = len(operand), operand.shape[-1]
        if self.by_row and self.full_shape != self.operand.shape:
            operand = np.broadcast_to(operand, (sides, *self.full_shape, batch))
        outcomes = table @ operand.reshape(sides, len(table) if self.by_row else 1, table.shape[2], -1)
        return outcomes.reshape(sides, *table.shape[:2], -1, batch)


_Step = _Product | _Forget | _Choice


class Relaxation:
    """The steps of one order of elimination.

    Tables are kept to about `largest` entries by forgetting the variables that come last in the order. The bound is
    then still sound, but is no longer exact for a single policy, and cannot be diagnosed.
    """

    def __init__(self, model: Model, order: Sequence[int], largest: float = math.inf) -> None:
        self.model = model
        self.order = order
        self.steps: list[_Step] = []
        self.scopes: list[Scope] = [(model.target,), ()]
        self.entries = 0
        # Each term of the result is a product of entries. This bounds its relative error in floats, twice over.
        self.rounding = 2.0**-52 * (4 + sum(factor.shape[2] + 4 for factor in model.factors))
        self._signed = _OBJECTIVE
        self._holders: dict[int, set[int]] = defaultdict(set, {model.target: {_OBJECTIVE}})
        self._unused = {_OBJECTIVE}

        owners = {factor.own: index for index, factor in enumerate(model.factors)}
        for index, factor in enumerate(model.factors):
            if not factor.own:
                self._choose(index, factor, _UNIT)
        self._position = {variable: position for position, variable in enumerate(order)}
        for variable in order:
            # A variable that every potential has forgotten sums to 1.
            if self._holders[variable] & self._unused:
                factor = model.factors[index := owners[variable,]]
                self._narrow(self._holders[variable] & self._unused, factor.scope, largest)
                self._choose(index, factor, self._multiply(self._holders[variable] & self._unused))
        self._multiply(set(self._unused))

    def effort(self, batch: int) -> int:
        """The cost of bounding a batch of nodes, in about the time that one table entry takes."""
        return self.entries * batch + _STEP_OVERHEAD * (len(self.steps) + 10)

    def at_root(self, objective: np.ndarray) -> float:
        """The bound with every alternative allowed."""
        return float(Evaluation(self, objective, np.ones((self.model.alternatives, 1), dtype=bool)).values[0])

    @cached_property
    def _least_evidence(self) -> float:
        """No policy that allows the evidence gives it a smaller probability than this."""
        return math.prod(float(f.floats[f.table.astype(bool)].min(initial=1)) for f in self.model.factors)

    @property
    def underflow(self) -> float:
        """The error from underflow that `safe_objective` does not absorb."""
        return 0.0 if self._least_evidence > _ABSORBED_EVIDENCE else _UNDERFLOW

    def safe_objective(self, event: np.ndarray, level: Any) -> np.ndarray:
        """1[event] − level in floats, lowered so that a value of `underflow` or more proves the true one is ≥ 0.

        Rounding changes each term by a relative error, which is the same as changing the objective in that term.
        """
        objective = np.where(event, float(1 - level), -float(level))
        absorbed = 0.0 if self.underflow else _UNDERFLOW / self._least_evidence
        return objective - self.rounding * np.abs(objective) - absorbed

    def noise(self, objective: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """How far below 0 a value may lie through `safe_objective` and rounding alone."""
        absorbed = 0.0 if self.underflow else _UNDERFLOW / self._least_evidence
        return (4 * self.rounding * np.abs(objective) + 4 * absorbed) @ masses + 2 * self.underflow

    @cached_property
    def _evidence_range(self) -> tuple[float, float]:
        """Proved bounds on the probability of the evidence, on the scale of the float tables."""
        least, most = (self.at_root(np.full(self.model.sizes[self.model.target], sign)) for sign in (1.0, -1.0))
        return max(least * (1 - self.rounding) - _UNDERFLOW, 0), -most * (1 + self.rounding) + _UNDERFLOW

    def floors(self, level: Any, values: np.ndarray) -> np.ndarray:
        """Proved lower bounds on the posteriors, from the values of the safe objective at a level.

        A posterior is level + E[(1[event] − level)·1[e]] / P(e).
        """
        least, most = self._evidence_range
        values = values - self.underflow
        with np.errstate(all="ignore"):
            rises = np.where(values >= 0, values / most, values / least)
        return np.nextafter(math.nextafter(float(level), -1) + rises * (1 - np.sign(rises) * 2.0**-50), -np.inf)

    def _shape(self, scope: Scope) -> tuple[int, ...]:
        return tuple(self.model.sizes[variable] for variable in scope)

    def _operand(self, potential: int, scope: Scope) -> _Operand:
        self._unused.discard(potential)
        own = self.scopes[potential]
        axes = (0, *(own.index(variable) + 1 for variable in scope if variable in own), len(own) + 1)
        return _Operand(potential, axes, tuple(self.model.sizes[v] if v in own else 1 for v in scope))

    def _add(self, step: _Step, scope: Scope, signed: bool, width: int) -> int:
        potential = len(self.scopes)
        self.steps.append(step)
        self.scopes.append(scope)
        self.entries += math.prod(self._shape(scope)) * width * (1 if signed else 2)
        self._unused.add(potential)
        if signed:
            self._signed = potential
        for variable in scope:
            self._holders[variable].add(potential)
        return potential

    def _narrow(self, potentials: set[int], needed: Scope, largest: float) -> None:
        context = {variable for potential in potentials for variable in self.scopes[potential]}.difference(needed)
        size = math.prod(self._shape((*needed, *context)))
        forgotten = set()
        for variable in sorted(context, key=self._position.__getitem__, reverse=True):
            if size > largest:
                forgotten.add(variable)
                size //= self.model.sizes[variable]
        for potential in sorted(potentials):
            scope = self.scopes[potential]
            if axes := tuple(axis for axis, variable in enumerate(scope, 1) if variable in forgotten):
                self._unused.discard(potential)
                kept = tuple(variable for variable in scope if variable not in forgotten)
                self._add(_Forget(potential, axes), kept, potential == self._signed, 1)

    def _multiply(self, potentials: set[int]) -> int:
        product, *others = sorted(potentials, key=lambda p: (p == self._signed, len(self.scopes[p]), p))
        for other in others:
            scope = tuple(dict.fromkeys(self.scopes[other] + self.scopes[product]))
            step = _Product(self._operand(other, scope), self._operand(product, scope))
            product = self._add(step, scope, other == self._signed, 1)
        return product

    def _choose(self, index: int, factor: Factor, potential: int) -> None:
        context = tuple(variable for variable in self.scopes[potential] if variable not in factor.scope)
        operand = self._operand(potential, factor.scope + context)
        by_row = any(variable in self.scopes[potential] for variable in factor.given)
        step = _Choice(index, operand, by_row, self._shape(factor.scope + context), self._shape(factor.given + context))
        self._add(step, factor.given + context, potential == self._signed, factor.shape[1] + 1)


class Evaluation:
    """The relaxation's `values` for a batch of sets of allowed alternatives, in the objective's arithmetic.

    `allowed` has a row for each alternative, laid out as in the model, and a column for each member of the batch.
    """

    def __init__(self, relaxation: Relaxation, objective: np.ndarray, allowed: np.ndarray) -> None:
        self._relaxation = relaxation
        self._allowed = allowed
        self._batch = allowed.shape[1]
        self._exact = objective.dtype == object
        self._potentials = [objective.reshape(1, -1, 1), np.array([[1], [-1]], dtype=objective.dtype)]
        self._outcomes: dict[int, np.ndarray] = {}
        for step in relaxation.steps:
            report("bounding")
            if isinstance(step, _Choice):
                self._potentials.append(self._least(step, allowed))
            else:
                self._potentials.append(step.forward(self._potentials))
        self.values = np.broadcast_to(self._potentials[-1].ravel(), self._batch)

    def _table(self, step: _Choice) -> np.ndarray:
        factor = self._relaxation.model.factors[step.factor]
        return factor.table if self._exact else factor.floats

    def _least(self, step: _Choice, allowed: np.ndarray) -> np.ndarray:
        outcomes = permitted = step.outcomes(self._potentials, self._table(step))
        if (span := self._relaxation.model.spans.get(step.factor)) is not None:
            if not (mask := allowed[span]).all():
                permitted = np.where(_by_row(self._relaxation.model.factors[step.factor], mask), outcomes, np.inf)
            self._outcomes[step.factor] = outcomes
        least = permitted.min(axis=2)
        return least.reshape(len(least), *step.shape, -1)

    def diagnose(self, wanted: np.ndarray) -> Diagnosis:
        """For the wanted members of the batch, push the relaxed solution's probabilities forward."""
        model, batch = self._relaxation.model, int(wanted.sum())

        def narrowed(array: np.ndarray) -> np.ndarray:
            return array if array.shape[-1] in (1, batch) else array.compress(wanted, axis=-1)

        potentials = list(map(narrowed, self._potentials))
        dtype, allowed = potentials[_OBJECTIVE].dtype, narrowed(self._allowed)
        regret, usage = np.empty((2, model.alternatives, batch), dtype=dtype)
        weights = {len(potentials) - 1: np.ones((1, batch), dtype=dtype)}
        for potential, step in reversed(list(enumerate(self._relaxation.steps, _UNIT + 1))):
            report("bounding")
            weight = weights.pop(potential)
            if isinstance(step, _Product):
                step.backward(potentials, weights, weight)
                continue
            assert isinstance(step, _Choice)
            table = self._table(step)
            sides, rows = len(weight), len(table)
            flow = weight.reshape(sides, rows, 1, -1, batch)
            if step.factor in model.spans:
                outcomes = narrowed(self._outcomes[step.factor])
                least = potentials[potential].reshape(*flow.shape[:-1], -1)
                factor, span = model.factors[step.factor], model.spans[step.factor]
                regret[span] = factor.by_choice(np.einsum("srkcb,srkcb->rkb", flow, outcomes - least)).reshape(
                    -1, batch
                )
                flow = flow * _first((outcomes == least) & _by_row(factor, allowed[span]))
                usage[span] = factor.by_choice(np.einsum("srkcb->rkb", flow)).reshape(-1, batch)
            if step.operand.potential != _UNIT:
                onward = table.transpose(0, 2, 1) @ flow.reshape(sides, rows, table.shape[1], -1)
                weights[step.operand.potential] = step.operand.gathered(onward.reshape(sides, *step.full_shape, -1))
        return Diagnosis(regret, usage, weights[_OBJECTIVE][0])


class Diagnosis(NamedTuple):
    """The last axis of each array is the batch."""

    regret: np.ndarray  # The first-order cost of taking an alternative in every context.
    usage: np.ndarray  # The weight of the contexts that take an alternative.
    masses: np.ndarray  # The relaxed probability of each state of the target, jointly with the evidence.


def _by_row(factor: Factor, allowed: np.ndarray) -> np.ndarray:
    """A factor's part of the mask, with axes that match its outcomes."""
    mask = allowed.reshape(len(factor.counts), -1, 1, allowed.shape[1])
    return mask if factor.tied or factor.run == 1 else mask.repeat(factor.run, axis=0)


def _first(marked: np.ndarray) -> np.ndarray:
    """Only the first marked alternative in each context."""
    ranks = np.arange(marked.shape[2], 0, -1, dtype=np.min_scalar_type(marked.shape[2])).reshape(-1, 1, 1)
    return ranks == (marked * ranks).max(axis=2, keepdims=True)
