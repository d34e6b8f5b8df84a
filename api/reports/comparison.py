"""An exact answer beside the one that 53 bits give."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import gmpy2
from gmpy2 import mpq

from exactprob.exact.values import Enclosure, FloatValue, RationalValue, Value
from exactprob.support.records import record

# Enough to measure an error of half a unit in a float's last place to two digits, with room to spare.
REFERENCE_DIGITS = 30


@record
class Compared:
    reference: Value
    approximation: Value

    def relative_error(self) -> float | None:
        """|float − true| / |true|, to two digits. None if the reference is not known well enough to tell."""
        ends = _ends(self.reference)
        if ends is None or not isinstance(self.approximation, FloatValue):
            return None
        approximation = self.approximation.approximation
        if gmpy2.is_nan(approximation) or (ends[0] != ends[1] and ends[0] <= approximation <= ends[1]):
            return None
        low, high = (_relative_error(approximation, end) for end in ends)
        return float(f"{low:.2g}") if math.isclose(low, high, rel_tol=0.01) else None


def _ends(value: Value) -> tuple[mpq, mpq] | None:
    if isinstance(value, Enclosure):
        return (value.lower, value.upper) if value.bounded else None
    if isinstance(value, RationalValue):
        return value.rational, value.rational
    decimal = value.decimal(REFERENCE_DIGITS)
    return None if decimal is None else (gmpy2.mpfr(decimal.replace("oo", "inf"), 4 * REFERENCE_DIGITS),) * 2


def _relative_error(approximation: float, true: mpq) -> float:
    if approximation == true:
        return 0.0
    if not true or gmpy2.is_infinite(true) or gmpy2.is_infinite(approximation):
        return math.inf
    exact = gmpy2.mpq(true)
    return float(gmpy2.mpfr(abs(gmpy2.mpq(approximation) / exact - 1)))


def compared(exact: Any, floats: Any) -> Any:
    """A JSON document in which each Value is paired with the one at the same place in `floats`, if there is one."""
    if isinstance(exact, Value) and isinstance(floats, Value):
        return Compared(exact, floats)
    if isinstance(exact, Mapping) and isinstance(floats, Mapping):
        return {key: compared(entry, floats.get(key)) for key, entry in exact.items()}
    return exact
