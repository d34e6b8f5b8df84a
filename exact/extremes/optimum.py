"""An infimum or supremum with the places where it is reached, and the choice between several."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from gmpy2 import mpq

from exactprob.exact.closed.algebraic import Algebraic
from exactprob.exact.closed.balls import ball_ends, ball_of, bits_for, precisions
from exactprob.exact.closed.forms import Form, Scalar
from exactprob.exact.closed.normal import UndecidedError, sign
from exactprob.exact.values import Enclosure

Box = Mapping[str, tuple[mpq, mpq]]
# A rational or an Algebraic for each parameter that matters.
Point = Mapping[str, mpq | Algebraic]
Region = Mapping[str, mpq | Algebraic | tuple[mpq, mpq]]
# Rationals or ±math.inf between which a function lies.
Bounds: TypeAlias = tuple[mpq | float, mpq | float]
Extremum: TypeAlias = mpq | Form | Algebraic | Enclosure | float
# The factor that turns the search into one for a minimum.
Sense = Literal[1, -1]
LEAST: Sense = 1
GREATEST: Sense = -1

_MOST_BITS_BEFORE_A_TIE = 512


@dataclasses.dataclass(frozen=True)
class Optimum:
    """`value`, which may be ±math.inf, is the function's limit at `point`.

    `regions` are the points that tie. For an enclosed value they are where the optimum may lie, and they are small if
    the search `is_converged`. If `is_complete`, any other optimal point lies on a line through one, along an axis.
    """

    value: Extremum
    point: Point
    regions: tuple[Region, ...]
    is_complete: bool = True
    is_converged: bool = True

    @classmethod
    def at(cls, value: Extremum, point: Point) -> Optimum:
        return cls(value, point, (point,))

    @property
    def points(self) -> list[Point]:
        """The regions of an exact value."""
        return [{name: own for name, own in region.items() if not isinstance(own, tuple)} for region in self.regions]

    def within(self, fixed: Point) -> Optimum:
        """This optimum of a face, as one of the whole box."""
        regions = tuple({**region, **fixed} for region in self.regions)
        return dataclasses.replace(self, point={**self.point, **fixed}, regions=regions)


def ends_of(value: Extremum, bits: int) -> tuple[mpq, mpq]:
    if isinstance(value, Enclosure):
        return value.lower, value.upper
    if isinstance(value, Algebraic):
        return ball_ends(value.ball(bits))
    return ball_ends(ball_of(value, bits)) if isinstance(value, Form) else (value, value)


def compare(first: Extremum, second: Extremum) -> int | None:
    """The sign of first − second, or None if an enclosure leaves it open."""
    for bits in precisions(128, _MOST_BITS_BEFORE_A_TIE):
        (a, b), (c, d) = ends_of(first, bits), ends_of(second, bits)
        if b < c or d < a or a == b == c == d:
            return (a > d) - (b < c)
    if isinstance(first, Enclosure) or isinstance(second, Enclosure) or float in (type(first), type(second)):
        return None
    first, second = _canonical(first), _canonical(second)
    if isinstance(first, Algebraic) or isinstance(second, Algebraic):
        return 0 if first == second else _order_of_unequal(first, second)
    try:
        return sign(first - second)
    except UndecidedError:
        return None


def _canonical(value: mpq | Form | Algebraic) -> Scalar | Algebraic:
    if not isinstance(value, Algebraic):
        return value
    return value.root if value.radical is None else value.radical


def _order_of_unequal(first: Extremum, second: Extremum) -> int | None:
    for bits in precisions(2 * _MOST_BITS_BEFORE_A_TIE):
        (a, b), (c, d) = ends_of(first, bits), ends_of(second, bits)
        if b < c or d < a:
            return -1 if b < c else 1
    return None


def best_of(optima: Iterable[Optimum], sense: Sense, digits: int) -> Optimum:
    return functools.reduce(lambda first, second: _better(first, second, sense, digits), optima)


def _better(first: Optimum, second: Optimum, sense: Sense, digits: int) -> Optimum:
    order = compare(first.value, second.value)
    if order:
        return first if order * sense < 0 else second
    regions, is_complete = first.regions + second.regions, first.is_complete and second.is_complete
    if order == 0:
        return Optimum(first.value, first.point, regions, is_complete)
    (a, b), (c, d) = (ends_of(own.value, 2 * bits_for(digits)) for own in (first, second))
    pick, leader = (min, first if b <= d else second) if sense == LEAST else (max, first if a >= c else second)
    is_converged = first.is_converged and second.is_converged
    return Optimum(Enclosure(pick(a, c), pick(b, d)), leader.point, regions, is_complete, is_converged)
