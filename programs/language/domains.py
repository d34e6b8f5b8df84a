"""Whether a constant stays in its domain, for every value that its parameters' ranges allow."""

from __future__ import annotations

from typing import Any

from exactprob.exact.closed.ratios import Ratio
from exactprob.exact.extremes.signs import Ranges, sign_over, vanishing_factors

_HIGHEST_DEGREE_CHECKED = 200


def can_fail(value: Any, ranges: Ranges, *, strict: bool = False) -> bool:
    """Whether `value` can be undefined or negative, or if `strict`, zero. A parameter without a range is trusted."""
    if not isinstance(value, Ratio):
        return bool(value < 0 or (strict and value == 0))
    degree = value.numerator.total_degree() + value.denominator.total_degree()
    if degree > _HIGHEST_DEGREE_CHECKED or not all(name in ranges for name in value.symbols):
        return False
    if vanishing_factors(1 / value, ranges) or (strict and vanishing_factors(value, ranges)):
        return True
    return sign_over(value, ranges) in (-1, 0)
