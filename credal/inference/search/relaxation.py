"""An outer bound on the least expectation of a function of the target, jointly with the evidence.

Variables are eliminated one by one, and each local choice may depend on every variable that is in scope when it is
made. That only adds freedom, so the result is a lower bound, and it is exact when each choice has one alternative left.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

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

STEP_OVERHEAD = 2500
# All operations together lose less than this to underflow, where no row of a float table sums to more than 1.
_UNDERFLOW = 1e-280
_ABSORBED_EVIDENCE = 1e-180


class Summed(NamedTuple):
    """A variable is summed out, after the potentials that hold it have `forgotten` some others."""

    variable: int
    forgotten: Scope = ()


class Chosen(NamedTuple):
    """The choices of a factor, given by its position in the model, are made."""

    factor: int


class Schedule(NamedTuple):
    """What a checker needs to repeat a relaxation, and the most entries that a product before a sum has."""

    steps: tuple[Summed | Chosen, ...]
    largest: int


def with_choices(variables: Iterable[int]) -> list[int]:
    """An order of these variables in which each one's choices are made as soon as it is summed out."""
    return [item for variable in variables for item in (variable, ~variable)]


def objective_at(event: np.ndarray, level: mpq) -> np.ndarray:
    """1[event] − level, in floats."""
    return np.where(event, float(1 - level), -float(level))


class Relaxation:
    """The steps of one order, in which v sums a variable out, and ~v makes the choices of its factor.

    Any order is sound. The choices are made no sooner than v, and no later than its first parent. If a parent comes
    before v, the factor is *boxed*: each entry is chosen on its own. That loses nothing where the factor is precise,
    and lets the objective's positive and negative parts cancel before the choices below can tell them apart.

    Tables are kept to about `largest` entries by forgetting the variables that come last in the order. The bound is
    then still sound, but is no longer exact for a single policy, and cannot be diagnosed.

    Cost: O(`entries`) for each member of a batch.
    """

    def __init__(self, model: Model, order: list[int], largest: float = math.inf) -> None:
        self.model = model
        self.order = order
        self.steps: list[Step] = []
        self.scopes: list[Scope] = [(model.target,), ()]
        self.sizes = [0, 0]  # The number of entries of each potential.
        self.signed = {OBJECTIVE}  # The potentials that hold the objective.
        self.users: dict[int, int] = {}  # For each potential but the last, the one that is made from it.
        self.mixes: dict[int, int] = {}  # For each potential that a factor's table enters, that factor.
        # Each term of the result is a product of entries. This bounds its relative error in floats, twice over.
        self.rounding = 2.0**-52 * (8 + sum(factor.shape[2] + 6 for factor in model.factors))
        self._schedule: list[Summed | Chosen] = []
        self._states = {variable: model.sizes[variable] for factor in model.factors for variable in factor.scope}
        self._position = {item: position for position, item in enumerate(order)}
        self._holders: dict[int, set[int]] = defaultdict(set, {model.target: {OBJECTIVE}})
        self._unused = {OBJECTIVE}
        self._lost = _UNDERFLOW
        self._largest = 0
        self._follow(largest)
        self.entries = sum(self.sizes)
        self.schedule = Schedule(tuple(self._schedule), self._largest)

    def _follow(self, largest: float) -> None:
        owners, summations = {}, {}
        for index, factor in enumerate(self.model.factors):
            if factor.own and all(self._position[parent] > self._position[factor.own[0]] for parent in factor.given):
                owners[factor.own[0]] = index
                continue
            if factor.own:
                variable = factor.own[0]
                factor, summations[variable] = self.model.boxed(index)
                self._lost *= self._states[variable]
            self.mixes[self._mix(factor, ~index, UNIT)] = index
            self._choose(index, factor)
        unchosen: dict[int, Factor] = {}
        for item in self.order:
            for index, factor in list(unchosen.items()):
                if item in factor.given or ~item in factor.own:
                    self._choose(index, unchosen.pop(index))
            if item < 0:
                continue
            factor = summations[item] if item in summations else self.model.factors[owners[item]]
            forgotten = self._narrow(self._holding(item), factor.scope, largest) if largest < math.inf else ()
            self._schedule.append(Summed(item, forgotten))
            if item in summations:
                self._mix(factor, ~len(self.model.factors), self._multiply(self._holding(item)))
            # A variable that every potential has forgotten sums to 1.
            elif holders := self._holding(item):
                self.mixes[self._mix(factor, ~owners[item], self._multiply(holders))] = owners[item]
                if self._position[~item] < self._position[item]:
                    self._choose(owners[item], factor)
                elif factor.shape[1] > 1:
                    unchosen[owners[item]] = factor
        self._multiply(set(self._unused))

    def effort(self, batch: int) -> int:
        """The cost of bounding a batch of nodes, in about the time that one table entry takes."""
        return self.entries * batch + STEP_OVERHEAD * (len(self.steps) + 10)

    def at_root(self, objectives: np.ndarray) -> np.ndarray:
        """The bound for each column of objectives, with every alternative allowed."""
        everything = np.tile(self.model.everything[:, None], objectives.shape[1])
        return Evaluation(self, objectives, everything).values

    @cached_property
    def _least_evidence(self) -> float:
        """No policy that allows the evidence gives it a smaller probability than this."""
        return math.prod(float(f.floats[f.table.astype(bool)].min(initial=1)) for f in self.model.factors)

    @property
    def underflow(self) -> float:
        """The error from underflow that `safe_objective` does not absorb."""
        return 0.0 if self._least_evidence * _UNDERFLOW / self._lost > _ABSORBED_EVIDENCE else self._lost

    def margin(self, objective: np.ndarray) -> np.ndarray:
        """A change of the objective that outweighs all rounding, and all underflow but `underflow`.

        Rounding changes each term by a relative error, which is the same as changing the objective in that term.
        """
        return self.rounding * np.abs(objective) + (0.0 if self.underflow else self._lost / self._least_evidence)

    def safe_objective(self, event: np.ndarray, level: mpq) -> np.ndarray:
        """1[event] − level in floats, lowered so that a value of `underflow` or more proves the true one is ≥ 0."""
        objective = objective_at(event, level)
        return objective - self.margin(objective)

    def noise(self, objective: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """How far below 0 a value may lie through `safe_objective` and rounding alone."""
        return 4 * self.margin(objective) @ masses + 2 * self.underflow

    @cached_property
    def _evidence_range(self) -> tuple[float, float]:
        """Proved bounds on the probability of the evidence, on the scale of the float tables."""
        least, most = self.at_root(np.tile([1.0, -1.0], (self.model.sizes[self.model.target], 1))).tolist()
        return max(least * (1 - self.rounding) - self._lost, 0), -most * (1 + self.rounding) + self._lost

    def floor(self, event: np.ndarray, level: mpq) -> mpq:
        """A level that this relaxation proves at the root, from its value at another level.

        A posterior is level + E[(1[event] − level)·1[e]] / P(e).
        """
        least, most = self._evidence_range
        value = float(self.at_root(self.safe_objective(event, level)[:, None])[0]) - self.underflow
        if not (evidence := most if value >= 0 else least) or value <= -evidence:
            return mpq(0)
        return mpq(max(0.0, math.nextafter(float(level + mpq(value) / mpq(evidence)), -1)))

    def _shape(self, scope: Scope) -> tuple[int, ...]:
        return tuple(map(self._states.__getitem__, scope))

    def _holding(self, variable: int) -> set[int]:
        return self._holders[variable] & self._unused

    def _operand(self, potential: int, scope: Scope) -> Operand:
        self._unused.discard(potential)
        self.users[potential] = len(self.scopes)
        own = self.scopes[potential]
        axes = [0, *[own.index(variable) + 1 for variable in scope if variable in own], len(own) + 1]
        return Operand(potential, axes, tuple([self._states[variable] if variable in own else 1 for variable in scope]))

    def _add(self, step: Step, scope: Scope, signed: bool) -> int:
        potential = len(self.scopes)
        self.steps.append(step)
        self.scopes.append(scope)
        self.sizes.append(math.prod(self._shape(scope)) * (1 if signed else 2))
        self._unused.add(potential)
        if signed:
            self.signed.add(potential)
        for variable in scope:
            self._holders[variable].add(potential)
        return potential

    def _narrow(self, potentials: set[int], needed: Scope, largest: float) -> Scope:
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
                self._add(Forget(potential, axes), kept, potential in self.signed)
        return tuple(sorted(forgotten))

    def _multiply(self, potentials: set[int]) -> int:
        product, *others = sorted(potentials, key=lambda p: (p in self.signed, len(self.scopes[p]), p))
        for other in others:
            scope = tuple(dict.fromkeys(self.scopes[other] + self.scopes[product]))
            step = Product(self._operand(other, scope), self._operand(product, scope), other in self.signed)
            product = self._add(step, scope, step.signed)
        return product

    def _mix(self, factor: Factor, axis: int, potential: int) -> int:
        """`axis` is the name, in scopes, of the factor's alternatives."""
        self._states[axis] = factor.shape[1]
        context = tuple([variable for variable in self.scopes[potential] if variable not in factor.scope])
        scope = (*factor.given, axis, *context) if factor.shape[1] > 1 else factor.given + context
        operand = self._operand(potential, factor.scope + context)
        step = Mix(factor, operand, self._shape(factor.scope + context), self._shape(scope))
        self._largest = max(self._largest, math.prod(step.shape) * factor.shape[2])
        return self._add(step, scope, potential in self.signed)

    def _choose(self, index: int, factor: Factor) -> None:
        for potential in self._holding(axis := ~index):
            self._schedule.append(Chosen(index))
            context = tuple([item for item in self.scopes[potential] if item != axis and item not in factor.given])
            operand = self._operand(potential, (*factor.given, axis, *context))
            step = Least(factor, self.model.spans[index], operand, self._shape(factor.given + context))
            self._add(step, factor.given + context, potential in self.signed)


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
