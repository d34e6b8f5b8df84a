"""Vectors of rationals."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.support.errors import LimitError
from exactprob.support.limits import MAX_POLYTOPE_DIMENSION

Rational: TypeAlias = int | mpz | mpq


def check_dimension(size: int) -> None:
    """Refuse work that needs a square matrix of this size, if that is too large."""
    if size > MAX_POLYTOPE_DIMENSION:
        raise LimitError(f"a polytope has {size:,} coordinates; the limit for this is {MAX_POLYTOPE_DIMENSION:,}")


def integer_multiple(vector: Sequence[Rational]) -> list[mpz]:
    """The shortest vector of integers with the direction of a vector of rationals."""
    scale = gmpy2.lcm(*(entry.denominator for entry in vector))
    entries = [entry.numerator * (scale // entry.denominator) for entry in vector]
    divisor = gmpy2.gcd(*entries)
    return [entry // divisor for entry in entries] if divisor > 1 else entries


def dot(left: Sequence[Rational], right: Sequence[Rational]) -> Rational:
    return sum(map(operator.mul, left, right))
