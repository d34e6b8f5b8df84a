"""An outer bound on the least expectation of a function of the target, jointly with the evidence.

Variables are eliminated children first, and each local choice may depend on every variable that is in scope when it is
made. That only adds freedom, so the result is a lower bound, and it is exact when each choice has one alternative left.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactprob.credal.inference.factors import Factor
from exactprob.credal.inference.search.model import Model
from exactprob.credal.inference.search.steps import (
    OBJECTIVE,
    UNIT,
    Backward,
    Forget,
    Forward,
    Least,
    Mix,
    Operand,
    Product,
    Step,
)
from exactprob.exact.elimination.ordering import Scope
from exactprob.support.progress import report

_STEP_OVERHEAD = 2500
# All operations together lose less than this to underflow, since no row of a float table sums to more than 1.
_UNDERFLOW = 1e-300
_ABSORBED_EVIDENCE = 1e-200


def promptly(model: Model, variables: Iterable[int]) -> list[int]:
    """An order of these variables in which each one's choices are made as soon as it is summed out."""
    imprecise = {variable for index in model.spans for variable in model.factors[index].own}
    return [
        item for variable in variables for item in ((variable, ~variable) if variable in imprecise else (variable,))
    ]


class Relaxation:
    """The steps of one order, in which v sums a variable out, and ~v makes the choices of its factor.

    Tables are kept to about `largest` entries by forgetting the variables that come last in the order. The bound is
    then still sound, but is no longer exact for a single policy, and cannot be diagnosed.
    """

    def __init__(self, model: Model, order: list[int], largest: float = math.inf) -> None:
        self.model = model
        self.order = order
        self.steps: list[Step] = []
        self.scopes: list[Scope] = [(model.target,), ()]
        self.entries = 0
        # Each term of the result is a product of entries. This bounds its relative error in floats, twice over.
        self.rounding = 2.0**-52 * (4 + sum(factor.shape[2] + 4 for factor in model.factors))
        self._sizes = {variable: model.sizes[variable] for factor in model.factors for variable in factor.scope}
        self._position = {item: position for position, item in enumerate(order)}
        self._signed = OBJECTIVE
        self._holders: dict[int, set[int]] = defaultdict(set, {model.target: {OBJECTIVE}})
        self._unused = {OBJECTIVE}

        owners = {factor.own: index for index, factor in enumerate(model.factors)}
        spare_axis = ~len(model.sizes)
        for index, factor in enumerate(model.factors):
            if not factor.own:
                self._mix(factor, spare_axis, UNIT)
                self._choose(index, spare_axis)
        for item in order:
            if item < 0:
                self._choose(owners[~item,], item)
            # A variable that every potential has forgotten sums to 1.
            elif holders := self._holding(item):
                factor = model.factors[owners[item,]]
                if largest < math.inf:
                    self._narrow(holders, factor.scope, largest)
                self._mix(factor, ~item, self._multiply(self._holding(item)))
        self._multiply(set(self._unused))

    def effort(self, batch: int) -> int:
        """The cost of bounding a batch of nodes, in about the time that one table entry takes."""
        return self.entries * batch + _STEP_OVERHEAD * (len(self.steps) + 10)

    def at_root(self, objectives: np.ndarray) -> np.ndarray:
        """The bound for each column of objectives, with every alternative allowed."""
        everything = np.ones((self.model.alternatives, objectives.shape[1]), dtype=bool)
        return Evaluation(self, objectives, everything).values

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
        least, most = self.at_root(np.tile([1.0, -1.0], (self.model.sizes[self.model.target], 1))).tolist()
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
        return tuple(map(self._sizes.__getitem__, scope))

    def _holding(self, variable: int) -> set[int]:
        return self._holders[variable] & self._unused

    def _operand(self, potential: int, scope: Scope) -> Operand:
        self._unused.discard(potential)
        own = self.scopes[potential]
        axes = [0, *[own.index(variable) + 1 for variable in scope if variable in own], len(own) + 1]
        return Operand(potential, axes, tuple([self._sizes[variable] if variable in own else 1 for variable in scope]))

    def _add(self, step: Step, scope: Scope, signed: bool) -> int:
        potential = len(self.scopes)
        self.steps.append(step)
        self.scopes.append(scope)
        self.entries += math.prod(self._shape(scope)) * (1 if signed else 2)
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
                self._add(Forget(potential, axes), kept, potential == self._signed)

    def _multiply(self, potentials: set[int]) -> int:
        product, *others = sorted(potentials, key=lambda p: (p == self._signed, len(self.scopes[p]), p))
        for other in others:
            scope = tuple(dict.fromkeys(self.scopes[other] + self.scopes[product]))
            step = Product(self._operand(other, scope), self._operand(product, scope))
            product = self._add(step, scope, other == self._signed)
        return product

    def _mix(self, factor: Factor, axis: int, potential: int) -> None:
        """`axis` is the name, in scopes, of the factor's alternatives."""
        self._sizes[axis] = factor.shape[1]
        context = tuple([variable for variable in self.scopes[potential] if variable not in factor.scope])
        scope = (*factor.given, axis, *context) if factor.shape[1] > 1 else factor.given + context
        operand = self._operand(potential, factor.scope + context)
        step = Mix(factor, operand, self._shape(factor.scope + context), self._shape(scope))
        self._add(step, scope, potential == self._signed)

    def _choose(self, index: int, axis: int) -> None:
        factor = self.model.factors[index]
        for potential in self._holding(axis):
            context = tuple([item for item in self.scopes[potential] if item != axis and item not in factor.given])
            operand = self._operand(potential, (*factor.given, axis, *context))
            step = Least(factor, self.model.spans[index], operand, self._shape(factor.given + context))
            self._add(step, factor.given + context, potential == self._signed)


class Evaluation:
    """The relaxation's `values` for a batch, in the objectives' arithmetic.

    `objectives` has one column, or like `allowed` one for each member of the batch.
    """

    def __init__(self, relaxation: Relaxation, objectives: np.ndarray, allowed: np.ndarray) -> None:
        self._steps = relaxation.steps
        self._state = state = Forward([objectives[None], np.array([[1], [-1]], dtype=objectives.dtype)], allowed)
        for step in self._steps:
            report("bounding")
            state.potentials.append(step.forward(state))
        self.values = np.broadcast_to(state.potentials[-1].ravel(), allowed.shape[1])

    def diagnose(self, wanted: np.ndarray) -> Diagnosis:
        """For the wanted members of the batch, find where a choice disagrees with itself."""
        batch = int(wanted.sum())
        allowed, *potentials = (
            array if array.shape[-1] in (1, batch) else array.compress(wanted, axis=-1)
            for array in (self._state.allowed, *self._state.potentials)
        )
        dtype = potentials[OBJECTIVE].dtype
        weights = {len(potentials) - 1: np.ones((1, batch), dtype=dtype)}
        state = Backward(potentials, allowed, weights, *np.empty((2, *allowed.shape), dtype=dtype))
        for potential, step in reversed(list(enumerate(self._steps, UNIT + 1))):
            report("bounding")
            assert not isinstance(step, Forget)
            step.backward(state, potentials[potential], weights.pop(potential))
        return Diagnosis(state.regret, state.usage, weights[OBJECTIVE][0])


class Diagnosis(NamedTuple):
    """`masses` is the relaxed probability of each state of the target, jointly with the evidence."""

    regret: np.ndarray
    usage: np.ndarray
    masses: np.ndarray
