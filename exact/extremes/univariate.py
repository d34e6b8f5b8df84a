"""The exact extremes of a rational function of one parameter."""

from __future__ import annotations

import math

from flint import fmpq_poly
from gmpy2 import mpq

from exactprob.exact.closed.algebraic import Algebraic, roots_between, univariate
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.optimum import Optimum, compare
from exactprob.exact.rationals import to_fmpq, to_mpq


def candidates(function: Ratio, low: mpq, high: mpq) -> list[Optimum]:
    """The function at its poles, at the ends, and where its derivative is 0.

    Cost: factoring a polynomial of twice the function's degree, and isolating the roots of its factors.
    """
    (name,) = function.symbols
    top, bottom = univariate(function.numerator), univariate(function.denominator)
    poles = roots_between(bottom, low, high)
    stationary = roots_between(top.derivative() * bottom - top * bottom.derivative(), low, high)
    found = []
    for pole in poles:
        side, order = _near_pole(top, bottom, pole)
        sides = [side] * (pole != high) + [side * (-1) ** order] * (pole != low)
        found += [Optimum.at(own * math.inf, {name: pole}) for own in dict.fromkeys(sides)]
    for place in dict.fromkeys([low, high, *stationary]):
        if place not in poles:
            found.append(Optimum.at(_quotient_at(top, bottom, place), {name: place}))
    return found


def _quotient_at(top: fmpq_poly, bottom: fmpq_poly, place: mpq | Algebraic) -> mpq | Algebraic:
    if isinstance(place, Algebraic):
        return place.image(top, bottom)
    return to_mpq(top(to_fmpq(place)) / bottom(to_fmpq(place)))


def _near_pole(top: fmpq_poly, bottom: fmpq_poly, pole: mpq | Algebraic) -> tuple[int, int]:
    """The sign of a quotient just above a pole, and the pole's order."""
    minimal, order = fmpq_poly(list(pole.polynomial) if isinstance(pole, Algebraic) else [-to_fmpq(pole), 1]), 0
    while bottom % minimal == 0:
        bottom, order = bottom.derivative(), order + 1
    return compare(_quotient_at(top, bottom, pole), mpq(0)) or 1, order
