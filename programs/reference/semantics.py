"""What each operator and each draw of the core means, written apart from the engine's definitions.

The interpreter and the samplers share these. Probabilities are gmpy2 floats, at the precision of the current context.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.programs.reference import laws
from exactprob.programs.reference.laws import Real
from exactprob.support.errors import InputError


def _floor(value: Real) -> int:
    return int(value // 1)


def _power(base: Real, exponent: Real) -> Real:
    return (
        mpq(base) ** int(exponent)
        if exponent == int(exponent) and not isinstance(base, mpfr)
        else mpfr(base) ** exponent
    )


_OPERATIONS: dict[str, Callable[..., Real]] = {
    "+": lambda *terms: sum(terms),
    "*": lambda *factors: math.prod(factors),
    "/": lambda top, bottom: top / (bottom + mpq(0)),
    "//": lambda top, bottom: _floor(top / (bottom + mpq(0))),
    "%": lambda top, bottom: top - bottom * _floor(top / (bottom + mpq(0))),
    "**": _power,
    "abs": abs,
    "min": min,
    "max": max,
    "floor": lambda value: _floor(value),
    "exp": gmpy2.exp,
    "log": gmpy2.log,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    "in": lambda value, *entries: value in entries,
    "not": operator.not_,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
    "if": lambda condition, then, otherwise: then if condition else otherwise,
    "select": lambda index, *entries: entries[index],
}


def operated(name: str, operands: Sequence[Real]) -> Real:
    """0 where Python raises, which a requirement keeps every run that counts from seeing."""
    try:
        value = _OPERATIONS[name](*operands)
    except (ZeroDivisionError, IndexError, TypeError):
        return 0
    return int(value) if isinstance(value, (bool, mpq)) and value == int(value) else value


def law(name: str, arguments: Sequence[Real]) -> laws.Discrete:
    """That of a draw of the core. Outside its domain, which no run that counts meets, it has no mass."""
    if name not in laws.DISCRETE:
        raise InputError(f"the reference has no masses for {name}")
    try:
        return laws.DISCRETE[name](*([arguments] if name == "Categorical" else arguments))
    except ValueError:
        return laws.Discrete(0, 0, lambda _: 0)


def least_value(name: str, arguments: Sequence[Real]) -> int:
    return law(name, arguments).first


def mass(name: str, arguments: Sequence[Real], value: Real) -> mpfr:
    return mpfr(law(name, arguments).mass(value))
