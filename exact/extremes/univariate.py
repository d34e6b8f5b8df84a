"""The exact extremes of a rational function of one parameter."""

from __future__ import annotations

import math

from gmpy2 import mpq

from exactprob.exact.closed.algebraic import Algebraic, roots_between, univariate
from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.optimum import Optimum
from exactprob.exact.rationals import to_fmpq, to_mpq


def candidates(function: Ratio, low: mpq, high: mpq) -> list[Optimum]:
    """The function at its poles, at the ends, and where its derivative is 0.

    Cost: factoring a polynomial of twice the function's degree, and isolating the roots of its factors.
    """
    (name,) = function.symbols
    top, bottom = univariate(function.numerator), univariate(function.denominator)
    poles = roots_between(bottom, low, high)
    stationary = roots_between(top.derivative() * bottom - top * bottom.derivative(), low, high)
    found = [Optimum.at(math.inf, {name: pole}) for pole in poles]
    for place in dict.fromkeys([low, high, *stationary]):
        if place in poles:
            continue
        if isinstance(place, Algebraic):
            found.append(Optimum.at(place.image(top, bottom), {name: place}))
        else:
            found.append(Optimum.at(to_mpq(top(to_fmpq(place)) / bottom(to_fmpq(place))), {name: place}))
    return found
