"""A function on a box, prepared for questions about its size, its slopes and its limits."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from functools import cached_property

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import Form, Scalar, from_terms, symbols_of
from exactprob.exact.closed.hypergeometric import Kummer
from exactprob.exact.closed.nodes import nodes_in
from exactprob.exact.closed.normal import UndecidedError, fraction, is_zero, simplified
from exactprob.exact.closed.printing import form_size
from exactprob.exact.closed.ratios import Coefficient, Ratio
from exactprob.exact.extremes import calculus
from exactprob.exact.extremes.calculus import Equation, Factored, NoDerivativeError, factored
from exactprob.exact.extremes.intervals import (
    Effort,
    Interval,
    IntervalFold,
    UnboundedError,
    factors_of,
    magnitude,
    times,
)
from exactprob.exact.extremes.optimum import Bounds, Box, Point
from exactprob.exact.extremes.signs import sign_over, vanishing_factors
from exactprob.support.progress import report

_OPENING_EFFORT = 20_000
_LARGEST_OPENED_KUMMER = 16
_LONGEST_EXPANDED_ABOUT_THE_CENTRE = 20_000
_MOST_BOXES_FOR_A_SIGN = 40
_BITS_FOR_A_SIGN = 192


class Objective:
    """The function is ratio·unit·above/below, in which zeros along faces have cancelled. It lies within `bounds`.

    `effort` counts the work on intervals so far.
    """

    def __init__(self, function: Scalar, box: Box, bounds: Bounds, effort: Effort) -> None:
        self.function, self.bounds, self.effort = function, bounds, effort
        self.box: Box = {name: ends for name, ends in box.items() if name in symbols_of(function)}
        self.logarithms: dict[str, Scalar] = {}
        self._top, self._bottom = _as_fraction(function)
        self._derivatives: dict[tuple[Scalar, str], Scalar] = {}
        self._factors: dict[Scalar, list[tuple[Scalar, Coefficient]]] = {}
        self._slopes: dict[str, Factored | None] = {}
        top, bottom = factored(self._top, self.faces), factored(self._bottom, self.faces)
        self.ratio, self.unit = top.ratio / bottom.ratio, top.unit / bottom.unit
        self.above, self.below, self._divisor = top.core, bottom.core, bottom

    @cached_property
    def faces(self) -> list[Equation]:
        """The sides of the box, and where a plain factor of the denominator is 0."""
        divisor = calculus.numerator_and_denominator(factored(self._top).ratio / factored(self._bottom).ratio)[1]
        inner = filter(None, map(calculus.solved, vanishing_factors(divisor, self.box)))
        return list(dict.fromkeys([*((name, end) for name, ends in self.box.items() for end in ends), *inner]))

    def _derivative(self, value: Scalar, name: str) -> Scalar:
        if (value, name) not in self._derivatives:
            self._derivatives[value, name] = calculus.derivative(value, name, self.logarithms)
        return self._derivatives[value, name]

    def slope(self, name: str) -> Factored | None:
        """The derivative times below², or None if it is no closed form."""
        if name not in self._slopes:
            top, bottom, divisor = self._top, self._bottom, self._divisor
            try:
                own = factored(self._derivative(top, name) * bottom - top * self._derivative(bottom, name), self.faces)
                self._slopes[name] = Factored(own.ratio / divisor.ratio**2, own.unit / divisor.unit**2, own.core)
            except NoDerivativeError:
                self._slopes[name] = None
        return self._slopes[name]

    def limit(self, point: Point) -> Scalar | float | None:
        """The function on a face or at a point. None where it is 0/0, or a pole that may have either sign."""
        try:
            if not is_zero(bottom := substitute(self._bottom, point)):
                return simplified(substitute(self._top, point) / bottom)
        except (ZeroDivisionError, UndecidedError):
            pass
        top, bottom = calculus.numerator_and_denominator(self.ratio)
        try:
            above, below = substitute(top * self.unit * self.above, point), substitute(bottom * self.below, point)
            if is_zero(below):
                poles = [end for end in self.bounds if isinstance(end, float)]
                return None if is_zero(above) or len(poles) != 1 else poles[0]
        except (ZeroDivisionError, UndecidedError):
            return None
        return simplified(above / below)

    def over(self, box: Box, bits: int = _BITS_FOR_A_SIGN) -> IntervalFold:
        return IntervalFold(box, self.logarithms, bits, self.effort)

    def _enclosed(self, core: Scalar, fold: IntervalFold, depth: int) -> Interval:
        """The plain interval, cut down by the mean value theorem applied `depth` times."""
        low, high = fold(core)
        moving = [name for name, (start, end) in fold.box.items() if start != end]
        if (
            not depth
            or not moving
            or 4 * (high - low) <= abs(high + low)
            or form_size(core) > _LONGEST_EXPANDED_ABOUT_THE_CENTRE
        ):
            return low, high
        try:
            slopes = {name: self._enclosed(self._derivative(core, name), fold, depth - 1) for name in moving}
            lower, upper = spread(fold.centre(core), slopes, fold.box)
        except (UnboundedError, NoDerivativeError):
            return low, high
        return max(low, lower), min(high, upper)

    def _core(self, core: Scalar, fold: IntervalFold) -> Interval:
        if core not in self._factors:
            self._factors[core] = calculus.sums_in(core)
        depth = max(1, 4 - len(self.box))
        return fold.product([fold.power(self._enclosed(own, fold, depth), count) for own, count in self._factors[core]])

    def range(self, fold: IntervalFold) -> Bounds:
        """Bounds on the function. One is infinite if a denominator may be 0."""
        sides = [side for side in (1, -1) if min(side * end for end in self.bounds) >= 0]
        unknown = (-math.inf if sides != [1] else mpq(0)), (math.inf if sides != [-1] else mpq(0))
        try:
            top, bottom = map(fold, self._ratio_parts)
            above = times(times(top, fold(self.unit)), self._core(self.above, fold))
            below = times(bottom, self._core(self.below, fold))
        except UnboundedError:
            return unknown
        if not below[0] <= 0 <= below[1]:
            return times(above, (1 / below[1], 1 / below[0]))
        least = magnitude(above)[0] / largest if (largest := magnitude(below)[1]) else mpq(0)
        return (least, math.inf) if sides == [1] else (-math.inf, -least) if sides == [-1] else unknown

    @cached_property
    def _ratio_parts(self) -> tuple[Coefficient, Coefficient]:
        return calculus.numerator_and_denominator(self.ratio)

    def steepness(self, name: str, fold: IntervalFold) -> Interval | None:
        """Bounds on a derivative, if it has any."""
        if (slope := self.slope(name)) is None:
            return None
        try:
            if (ratio := fold(slope.ratio)) == (0, 0):
                return ratio
            divisor = fold.power(self._core(self.below, fold), -2)
            return fold.product([ratio, fold(slope.unit), self._core(slope.core, fold), divisor])
        except UnboundedError:
            return None

    def trend(self, name: str) -> int | None:
        """1 or −1 if the function rises or falls with a parameter; 0 if it does one or the other on each line."""
        if (slope := self.slope(name)) is None:
            return None
        constant, factors = factors_of(slope.ratio)
        parts: list[tuple[Scalar, int | None]] = [
            (factor, self._polynomial_sign(factor)) for factor, count in factors if count % 2
        ]
        parts.append((slope.core, self._proved_sign(lambda fold: self._core(slope.core, fold))))
        if all(sign for _, sign in parts):
            return math.prod((sign for _, sign in parts if sign), start=-1 if constant < 0 else 1)
        involved = {name, *self.logarithms}
        return None if any(involved & set(symbols_of(part)) for part, sign in parts if not sign) else 0

    def _polynomial_sign(self, factor: Ratio) -> int | None:
        if self.box.keys() >= set(factor.symbols):
            return sign_over(factor, self.box)
        return self._proved_sign(lambda fold: fold(factor))

    def _proved_sign(self, enclose: Callable[[IntervalFold], Interval]) -> int | None:
        """The sign of something that is never 0 in the box, if a few halvings show it."""
        pending, signs = deque([(self.box, 0)]), set()
        for _ in range(_MOST_BOXES_FOR_A_SIGN):
            report("finding where an answer rises")
            box, depth = pending.popleft()
            fold = self.over(box)
            if (sign := _sign_of(enclose, fold)) is None:
                name = list(box)[depth % len(box)]
                pending += [(half, depth + 1) for half in halves(box, name, sum(box[name]) / 2)]
            signs |= {sign or _sign_of(enclose, fold.centre)} - {None}
            if len(signs) > 1 or not pending:
                return signs.pop() if len(signs) == 1 else None
        return None

    def is_finite(self) -> bool:
        """Whether it is proved that no denominator is 0 in the box."""
        if vanishing_factors(self._ratio_parts[1], self.box):
            return False

        def denominator(fold: IntervalFold) -> Interval:
            fold(self.above), fold(self.unit)
            return self._core(self.below, fold)

        return bool(self._proved_sign(denominator))

    def has_open_contours(self, first: str, second: str) -> bool:
        """Whether every contour in the plane of two parameters runs to the edge, as those of f(p·q) do.

        If a·∂f/∂first = b·∂f/∂second, then f is constant along (a, −b), and that flow never turns back unless a and b
        both have zeros.
        """
        one, other = self.slope(first), self.slope(second)
        if one is None or other is None or not other.ratio:
            return False
        rest = simplified(one.unit * one.core / (other.unit * other.core))
        if isinstance(rest, Form) or not self.box.keys() >= set(symbols_of(ratio := rest * one.ratio / other.ratio)):
            return False
        return any(calculus.has_no_zero_inside(part, self.box) for part in calculus.numerator_and_denominator(ratio))


def _sign_of(enclose: Callable[[IntervalFold], Interval], fold: IntervalFold) -> int | None:
    try:
        low, high = enclose(fold)
    except UnboundedError:
        return None
    return 1 if low > 0 else -1 if high < 0 else None


def spread(centre: Interval, slopes: dict[str, Interval], box: Box) -> Interval:
    """The mean value form."""
    reach = sum(magnitude(slope)[1] * (box[name][1] - box[name][0]) / 2 for name, slope in slopes.items())
    return centre[0] - reach, centre[1] + reach


def halves(box: Box, name: str, cut: mpq) -> list[Box]:
    return [{**box, name: (box[name][0], cut)}, {**box, name: (cut, box[name][1])}]


def _as_fraction(function: Scalar) -> tuple[Scalar, Scalar]:
    if not isinstance(function, Form):
        return calculus.numerator_and_denominator(function)
    # Written out, a large ₁F₁ is a difference of huge terms.
    sizes = (node.operands[1] for node in nodes_in(function) if isinstance(node, Kummer))
    if any(isinstance(size, mpq) and size > _LARGEST_OPENED_KUMMER for size in sizes):
        return function, mpq(1)
    if (parts := fraction(function, _OPENING_EFFORT)) is None:
        return function, mpq(1)
    if isinstance(lowest := simplified(from_terms(parts[0]) / from_terms(parts[1]), _OPENING_EFFORT), Form):
        parts = fraction(lowest, _OPENING_EFFORT) or parts
    return from_terms(parts[0]), from_terms(parts[1])
