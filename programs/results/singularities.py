"""Whether a generating function with a square root has an infinite mean."""

from __future__ import annotations

import sympy

from exactprob.exact.closed.forms import Scalar
from exactprob.exact.closed.symbolic import to_sympy


def has_infinite_slope(function: Scalar, symbol: str, continuous: bool) -> bool:
    """Whether the derivative grows without bound towards the point where it gives the mean."""
    variable, gap = sympy.Symbol(symbol), sympy.Dummy(positive=True)
    slope = to_sympy(function).diff(variable).subs(variable, -(gap**2) if continuous else 1 - gap**2)
    return bool(sympy.limit(slope, gap, 0).has(sympy.oo, -sympy.oo))
