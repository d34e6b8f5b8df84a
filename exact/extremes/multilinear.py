"""The exact extremes of a quotient that is linear-fractional in each parameter."""

from __future__ import annotations

import math
import random
from collections.abc import Generator
from typing import TypeVar

from flint import fmpq, fmpq_mpoly

from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.optimum import Box, Optimum, Sense
from exactprob.exact.rationals import to_fmpq, to_mpq
from exactprob.support.progress import report

# An end of the range for some parameters, by position.
_Corner = dict[int, fmpq]
_Least = tuple[fmpq, _Corner]
# A search yields each polynomial whose minimum it needs, and is sent that minimum.
_Result = TypeVar("_Result")
_Search = Generator[fmpq_mpoly, _Least, _Result]

_PROBES = 4
# With so many variables, trying every corner in floats is quicker than reasoning about them.
_SCREENED = range(7, 29)


def is_multilinear(function: Ratio) -> bool:
    return max(*function.numerator.degrees(), *function.denominator.degrees()) <= 1


def corner_optimum(function: Ratio, box: Box, sense: Sense) -> Optimum:
    """Dinkelbach's iteration: N/D passes λ somewhere if and only if N − λD passes 0 at a corner.

    N and D are averages of their values at the corners. D keeps its sign, since no pole is inside. A corner where both
    are 0 therefore takes no part, and the limits towards it lie between the values at the others.
    """
    # In the order of the box, which is the program's, parameters that interact are near each other.
    names = tuple(name for name in box if name in function.symbols)
    corners = _Corners([(to_fmpq(box[name][0]), to_fmpq(box[name][1])) for name in names])
    (top, bottom), point = function.over(names), corners.filled({})
    if bottom(*point) < 0:
        top, bottom = -top, -bottom
    best: _Corner = {}
    while below := bottom(*point):
        level = top(*point) / below
        gap, corner = corners.least((top - level * bottom) * sense)
        if not gap:
            break
        best, point = corner, corners.filled(corner)
    place = {names[index]: to_mpq(end) for index, end in best.items()}
    return Optimum.at(to_mpq(level) if below else -sense * math.inf, place)


class _Corners:
    """Minimises multilinear polynomials. That is NP-hard, so the worst case does visit every corner.

    A parameter is fixed without branching when its derivative keeps one sign. In the polynomial of a network that
    derivative splits into small factors which recur, so their signs are remembered. What is left is screened in floats.
    """

    def __init__(self, ranges: list[tuple[fmpq, fmpq]]) -> None:
        self.ranges = ranges
        chooser = random.Random(0)
        halves = [[chooser.getrandbits(1) for _ in ranges] for _ in range(_PROBES // 2)]
        self._probes = [
            [ends[bit ^ flip] for ends, bit in zip(ranges, half, strict=True)] for half in halves for flip in (0, 1)
        ]
        self._signs: dict[object, list[tuple[fmpq_mpoly, int | None]]] = {}

    def filled(self, corner: _Corner) -> list[fmpq]:
        return [corner.get(index, (low + high) / 2) for index, (low, high) in enumerate(self.ranges)]

    def least(self, polynomial: fmpq_mpoly) -> _Least:
        searches = [self._least(polynomial)]
        found: _Least | None = None
        while True:
            report("searching the corners of the ranges")
            try:
                searches.append(self._least(next(searches[-1]) if found is None else searches[-1].send(found)))
                found = None
            except StopIteration as finished:
                searches.pop()
                found = result = finished.value
                if not searches:
                    return result

    def _least(self, polynomial: fmpq_mpoly) -> _Search[_Least]:
        corner: _Corner = {}
        while used := _used(polynomial):
            if len(used) in _SCREENED and (found := self._screened(polynomial, used)):
                return found[0], corner | found[1]
            fixed = len(corner)
            for index in sorted(used, key=lambda index: len(polynomial.derivative(index))):
                if sign := (yield from self._sign(polynomial.derivative(index))):
                    corner[index] = self.ranges[index][sign < 0]
                    polynomial = polynomial.subs({index: corner[index]})
            if len(corner) == fixed:
                value, rest = yield from self._branched(polynomial, used)
                return value, corner | rest
        return polynomial(*self._probes[0]), corner

    def _screened(self, polynomial: fmpq_mpoly, used: list[int]) -> _Least | None:
        from exactprob.exact.extremes.screening import likely_corners

        corners = likely_corners(polynomial, used, self.ranges) or []
        return min(((polynomial(*self.filled(own)), own) for own in corners), key=lambda pair: pair[0], default=None)

    def _branched(self, polynomial: fmpq_mpoly, used: list[int]) -> _Search[_Least]:
        index = max(used, key=lambda index: len(polynomial.derivative(index)))
        sides = []
        for end in self.ranges[index]:
            value, corner = yield polynomial.subs({index: end})
            sides.append((value, corner | {index: end}))
        return min(sides, key=lambda side: side[0])

    def _sign(self, polynomial: fmpq_mpoly) -> _Search[int | None]:
        """1 if it is never negative, −1 if it is never positive, and else None."""
        if polynomial.is_constant():
            return -1 if polynomial(*self._probes[0]) < 0 else 1
        inside = polynomial(*self.filled({}))
        if not inside or any(inside * polynomial(*probe) < 0 for probe in self._probes):
            return None
        constant, factors = polynomial.factor()
        sign = 1 if constant > 0 else -1
        for factor, _ in sorted(factors, key=lambda pair: len(pair[0])):
            if (own := (yield from self._factor_sign(factor))) is None:
                return None
            sign *= own
        return sign

    def _factor_sign(self, factor: fmpq_mpoly) -> _Search[int | None]:
        inside = factor(*self.filled({}))
        known = self._signs.setdefault((len(factor), inside), [])
        for other, sign in known:
            if other == factor:
                return sign
        sign = 1 if inside > 0 else -1
        least, _ = yield factor * sign
        known.append((factor, sign if least >= 0 else None))
        return known[-1][1]


def _used(polynomial: fmpq_mpoly) -> list[int]:
    return [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]
