"""Importing this module makes SymPy read an mpq exactly. With python-flint installed it would make a float of it."""

from __future__ import annotations

import sympy
from gmpy2 import mpq, mpz
from sympy.core.sympify import converter


def to_sympy_rational(value: mpq) -> sympy.Rational:
    return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))


converter[mpq] = converter[mpz] = to_sympy_rational
