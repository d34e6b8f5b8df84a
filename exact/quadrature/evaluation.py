"""Running formulas in any arithmetic, and the arithmetic of balls on a grid."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, Protocol, TypeAlias, TypeVar

import numpy as np
from flint import arb, arb_poly, ctx
from gmpy2 import mpq

from exactprob.exact.closed.balls import ball_of, ball_power, rational_ball
from exactprob.exact.quadrature.formulas import (
    Between,
    Call,
    Coefficients,
    Constant,
    Formula,
    Function,
    Product,
    Quotient,
    Sum,
    Symbol,
    inside_out,
)

Image = TypeVar("Image")

_MOST_KEPT = 2000


class NoBoundError(ArithmeticError):
    """An arithmetic can say nothing about this value, as near a pole."""


class Arithmetic(Protocol[Image]):
    """What returns a function is prepared once for each formula and precision, and then called on its parts."""

    def constant(self, value: arb) -> Image: ...

    def sum(self, offset: mpq, multiples: Sequence[mpq]) -> Callable[[Sequence[Image]], Image]: ...

    def product(self, exponents: Sequence[mpq]) -> Callable[[Sequence[Image]], Image]: ...

    def quotient(self, top: Coefficients, bottom: Coefficients) -> Callable[[Sequence[Image]], Image]: ...

    def call(self, function: Function, argument: Image) -> Image: ...


def _operands(node: Formula) -> int:
    return len(node.top) + len(node.bottom) if isinstance(node, Quotient) else len(node.parts)


class Evaluator(Generic[Image]):
    """Formulas prepared for one arithmetic at the present precision. What depends on one axis alone is remembered."""

    def __init__(self, formulas: Sequence[Formula], axes: Sequence[str], arithmetic: Arithmetic[Image]) -> None:
        nodes = list(inside_out(formulas))
        self._slots = {node: slot for slot, node in enumerate(nodes)}
        self._results = [self._slots[formula] for formula in formulas]
        self._arithmetic = arithmetic
        self._inputs = [[self._slots[n] for n in nodes if isinstance(n, Symbol) and n.name == axis] for axis in axes]
        inner = [node for node in nodes if not isinstance(node, Symbol)]
        self._alone = [[self._step(node) for node in inner if node.symbols == {axis}] for axis in axes]
        self._mixed = [self._step(node) for node in inner if len(node.symbols) > 1]
        self._start: list[Image | None] = [None] * len(nodes)
        self._run([self._step(node) for node in inner if not node.symbols], self._start)
        self._kept: dict[tuple[int, Hashable], list[tuple[int, Image | None]]] = {}
        # Operands read so far, in all and by the steps that mix axes: a measure of work.
        self.operands = 0
        self.mixed_operands = sum(_operands(node) for node in inner if len(node.symbols) > 1)
        self._alone_operands = [sum(_operands(node) for node in inner if node.symbols == {axis}) for axis in axes]

    def _step(self, node: Formula) -> tuple[int, Callable[[Sequence[Image]], Image], list[int]]:
        arithmetic, slot, parts = self._arithmetic, self._slots[node], [self._slots[part] for part in node.parts]
        if isinstance(node, Sum):
            return slot, arithmetic.sum(node.offset, node.multiples), parts
        if isinstance(node, Product):
            return slot, arithmetic.product(node.exponents), parts
        if isinstance(node, Quotient):
            return slot, arithmetic.quotient(node.top, node.bottom), parts
        if isinstance(node, Between):
            return slot, lambda _: arithmetic.constant(arb.union(*map(rational_ball, node.ends))), parts
        if isinstance(node, Constant):
            return slot, lambda _: arithmetic.constant(ball_of(node.form, ctx.prec)), parts
        assert isinstance(node, Call)
        return slot, lambda images: arithmetic.call(node.function, images[0]), parts

    @staticmethod
    def _run(
        steps: Sequence[tuple[int, Callable[[Sequence[Image]], Image], list[int]]], images: list[Image | None]
    ) -> None:
        for slot, step, parts in steps:
            operands = [image for part in parts if (image := images[part]) is not None]
            try:
                images[slot] = step(operands) if len(operands) == len(parts) else None
            except NoBoundError:
                images[slot] = None

    def __call__(self, keys: Sequence[Hashable], seed: Callable[[int], Image]) -> list[Image | None]:
        """Each formula's image, or None for no bound. `seed` gives an axis's image, kept by its key if any."""
        images = self._start.copy()
        if len(self._kept) > _MOST_KEPT:
            self._kept.clear()
        for axis, key in enumerate(keys):
            if (kept := self._kept.get((axis, key))) is None:
                for slot in self._inputs[axis]:
                    images[slot] = seed(axis)
                self._run(steps := self._alone[axis], images)
                self.operands += self._alone_operands[axis]
                slots = [*self._inputs[axis], *(slot for slot, _, _ in steps)]
                kept = [(slot, images[slot]) for slot in slots]
                if key is not None:
                    self._kept[axis, key] = kept
            for slot, image in kept:
                images[slot] = image
        self._run(self._mixed, images)
        self.operands += self.mixed_operands
        return [images[slot] for slot in self._results]


# A ball, or an array of balls that is long on the axes that it depends on.
Grid: TypeAlias = arb | np.ndarray

_AT_A_POINT: dict[Function, Callable[[arb], arb]] = {
    "exp": arb.exp,
    "log": lambda x: abs(x).log(),
    "abs": abs,
    "erf": arb.erf,
    "erfc": arb.erfc,
    "atan": arb.atan,
    "log_factorial": lambda x: (x + 1).lgamma(),
}
_ON_A_GRID = {name: np.frompyfunc(function, 1, 1) for name, function in _AT_A_POINT.items()}


def _smallest_first(combine: Callable[[Grid, Grid], Grid], operands: list[Grid]) -> Grid:
    """Operands of one shape meet before they are broadcast."""
    by_shape: dict[tuple[int, ...], Grid] = {}
    for operand in operands:
        shape = operand.shape if isinstance(operand, np.ndarray) else ()
        by_shape[shape] = combine(operand, by_shape[shape]) if shape in by_shape else operand
    shapes = sorted(by_shape, key=lambda shape: (len(shape), sum(length > 1 for length in shape)))
    return functools.reduce(lambda smaller, larger: combine(larger, smaller), (by_shape[shape] for shape in shapes))


def _power(exponent: mpq) -> Callable[[Grid], Grid]:
    if exponent == 1:
        return lambda x: x
    if exponent == 2:
        return lambda x: x * x
    if exponent in (mpq(1, 2), mpq(-1, 2)):
        return np.frompyfunc(arb.sqrt if exponent > 0 else arb.rsqrt, 1, 1)
    power = rational_ball(exponent)
    return np.frompyfunc(lambda x: own if (own := x**power).is_finite() else ball_power(x, exponent), 1, 1)


class Grids:
    """Balls at every point of a tensor grid."""

    def constant(self, value: arb) -> Grid:
        return value

    def sum(self, offset: mpq, multiples: Sequence[mpq]) -> Callable[[Sequence[Grid]], Grid]:
        start = [rational_ball(offset)] if offset or not multiples else []
        balls = [None if multiple == 1 else rational_ball(multiple) for multiple in multiples]
        return lambda parts: _smallest_first(
            operator.add, start + [x if ball is None else x * ball for x, ball in zip(parts, balls, strict=True)]
        )

    def product(self, exponents: Sequence[mpq]) -> Callable[[Sequence[Grid]], Grid]:
        powers = [_power(exponent) for exponent in exponents]
        return lambda parts: _smallest_first(operator.mul, [power(x) for x, power in zip(parts, powers, strict=True)])

    def quotient(self, top: Coefficients, bottom: Coefficients) -> Callable[[Sequence[Grid]], Grid]:
        above, below = (arb_poly(list(map(rational_ball, own))) for own in (top, bottom))
        return lambda parts: np.frompyfunc(lambda x: above(x) / below(x), 1, 1)(parts[0])

    def call(self, function: Function, argument: Grid) -> Grid:
        return _ON_A_GRID[function](argument)


def ball_at(formula: Formula) -> arb:
    """The value of a formula without symbols, at the present precision."""
    return Evaluator([formula], (), Grids())((), arb)[0]
