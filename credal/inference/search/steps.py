"""The steps of a relaxation, each with its reverse, which pushes the relaxed solution's probabilities forward.

A potential is an array with axes (side, *variables, batch). Its sides are its least value and minus its greatest, so
every step minimises. The one that holds the objective mostly needs only the first. The others are non-negative.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactprob.credal.inference.factors import Factor

OBJECTIVE, UNIT = 0, 1


@dataclass
class Forward:
    """`allowed` has a row for each alternative, laid out as in the model, and a column for each member of the batch."""

    potentials: list[np.ndarray]
    allowed: np.ndarray

    def table(self, factor: Factor) -> np.ndarray:
        return factor.table if self.potentials[OBJECTIVE].dtype == object else factor.floats


@dataclass
class Backward(Forward):
    """`weights` holds the derivatives of the result by the entries of potentials."""

    weights: dict[int, np.ndarray]
    regret: np.ndarray  # The first-order cost of taking an alternative in every context.
    usage: np.ndarray  # The weight of the contexts that take an alternative.


class Operand(NamedTuple):
    """A potential, and how to lay its axes along those of a larger scope."""

    potential: int
    axes: list[int]
    shape: tuple[int, ...]

    def aligned(self, potentials: Sequence[np.ndarray]) -> np.ndarray:
        table = potentials[self.potential]
        return table.transpose(self.axes).reshape(len(table), *self.shape, table.shape[-1])

    def gather(self, state: Backward, weights: np.ndarray) -> None:
        """The reverse of `aligned`: sum weights on the larger scope onto the potential's own entries."""
        if lacking := tuple(axis for axis, size in enumerate(self.shape, 1) if size == 1):
            weights = weights.sum(axis=lacking)
        state.weights[self.potential] = weights.transpose(sorted(range(len(self.axes)), key=self.axes.__getitem__))


class Product(NamedTuple):
    """If it is `signed`, the left operand holds the objective."""

    left: Operand
    right: Operand
    signed: bool

    def forward(self, state: Forward) -> np.ndarray:
        left, right = self.left.aligned(state.potentials), self.right.aligned(state.potentials)
        return left * self._multiplier(left, right)

    def _multiplier(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return lowering_side(left, right) if self.signed else np.abs(right)

    def backward(self, state: Backward, result: np.ndarray, weight: np.ndarray) -> None:
        left, right = self.left.aligned(state.potentials), self.right.aligned(state.potentials)
        self.left.gather(state, weight * self._multiplier(left, right))
        sizes = np.concatenate([np.maximum(left, 0), np.maximum(-left, 0)]) if self.signed else np.abs(left)
        self.right.gather(state, weight * sizes)


def lowering_side(signed: np.ndarray, non_negative: np.ndarray) -> np.ndarray:
    """For each entry of `signed`, the end of the non-negative interval that gives the least product."""
    return np.where(signed >= 0, non_negative[0], -non_negative[1])


class Mix(NamedTuple):
    """Multiply by each alternative of a factor, and sum its own variable out. The alternatives get an axis."""

    factor: Factor
    operand: Operand
    full_shape: tuple[int, ...]
    shape: tuple[int, ...]

    def forward(self, state: Forward) -> np.ndarray:
        operand, table = self.operand.aligned(state.potentials), state.table(self.factor)
        sides, batch, rows = len(operand), operand.shape[-1], 1
        if any(size > 1 for size in self.operand.shape[: len(self.factor.given)]):
            rows = len(table)
            if self.operand.shape != self.full_shape:
                operand = np.broadcast_to(operand, (sides, *self.full_shape, batch))
        return (table @ operand.reshape(sides, rows, table.shape[2], -1)).reshape(sides, *self.shape, batch)

    def backward(self, state: Backward, result: np.ndarray, weight: np.ndarray) -> None:
        if self.operand.potential != UNIT:
            table, sides = state.table(self.factor), len(weight)
            onward = table.transpose(0, 2, 1) @ weight.reshape(sides, *table.shape[:2], -1)
            self.operand.gather(state, onward.reshape(sides, *self.full_shape, -1))


class Least(NamedTuple):
    """Take the least over the allowed alternatives of a factor, in each context."""

    factor: Factor
    span: slice
    operand: Operand
    shape: tuple[int, ...]

    def _outcomes(self, state: Forward) -> np.ndarray:
        """Axes: side, row, alternative, context, batch."""
        operand = self.operand.aligned(state.potentials)
        return operand.reshape(len(operand), *self.factor.shape[:2], -1, operand.shape[-1])

    def _mask(self, state: Forward) -> np.ndarray:
        mask = state.allowed[self.span].reshape(len(self.factor.counts), -1, 1, state.allowed.shape[1])
        return mask if self.factor.tied or self.factor.run == 1 else mask.repeat(self.factor.run, axis=0)

    def forward(self, state: Forward) -> np.ndarray:
        outcomes = self._outcomes(state)
        if np.count_nonzero(state.allowed[self.span]) < self.factor.counts.sum() * state.allowed.shape[1]:
            outcomes = np.where(self._mask(state), outcomes, np.inf)
        return outcomes.min(axis=2).reshape(len(outcomes), *self.shape, -1)

    def backward(self, state: Backward, result: np.ndarray, weight: np.ndarray) -> None:
        outcomes, batch = self._outcomes(state), weight.shape[-1]
        flow = weight.reshape(len(weight), outcomes.shape[1], 1, -1, batch)
        excess = outcomes - result.reshape(*flow.shape[:-1], -1)
        state.regret[self.span] = self.factor.by_choice(np.einsum("srkcb,srkcb->rkb", flow, excess)).reshape(-1, batch)
        flow = flow * _first((excess == 0) & self._mask(state))
        state.usage[self.span] = self.factor.by_choice(np.einsum("srkcb->rkb", flow)).reshape(-1, batch)
        self.operand.gather(state, flow.reshape(len(flow), *self.operand.shape, batch))


def _first(marked: np.ndarray) -> np.ndarray:
    """Only the first marked alternative in each context."""
    ranks = np.arange(marked.shape[2], 0, -1, dtype=np.min_scalar_type(marked.shape[2])).reshape(-1, 1, 1)
    return ranks == (marked * ranks).max(axis=2, keepdims=True)


class Forget(NamedTuple):
    """Take the least over the states of some variables. This step has no reverse."""

    potential: int
    axes: tuple[int, ...]

    def forward(self, state: Forward) -> np.ndarray:
        return state.potentials[self.potential].min(axis=self.axes)


Step = Product | Mix | Least | Forget
