"""What each operator and each distribution means, written apart from the engine's definitions.

The interpreter and the samplers share these. Probabilities are gmpy2 floats, at the precision of the current context.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.support.errors import InputError

Real: TypeAlias = int | mpq | mpfr | float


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


def _binomial(k: int, n: int, p: Real) -> mpfr:
    return gmpy2.comb(n, k) * mpfr(p) ** k * mpfr(1 - p) ** (n - k) if 0 <= k <= n else mpfr(0)


def _negative_binomial(k: int, n: Real, p: Real) -> mpfr:
    ways = math.prod(((n + step) / mpq(step + 1) for step in range(k)), start=mpfr(1))
    return ways * mpfr(p) ** n * mpfr(1 - p) ** k if k >= 0 else mpfr(0)


def _hypergeometric(k: int, total: int, marked: int, drawn: int) -> Real:
    ways = math.comb(marked, k) * math.comb(total - marked, drawn - k) if 0 <= k <= drawn else 0
    return mpq(ways, math.comb(total, drawn))


_MASSES: dict[str, Callable[..., Real]] = {
    "Bernoulli": lambda k, p: _binomial(k, 1, p),
    "Binomial": _binomial,
    "Categorical": lambda k, *ps: ps[k] if 0 <= k < len(ps) else 0,
    "UniformInt": lambda k, low, high: mpq(1, high - low + 1) if low <= k <= high else 0,
    "Hypergeometric": _hypergeometric,
    "Poisson": lambda k, mean: gmpy2.exp(-mpfr(mean)) * mpfr(mean) ** k / gmpy2.fac(k) if k >= 0 else 0,
    "NegBinomial": _negative_binomial,
    "Geometric": lambda k, p: _negative_binomial(k, 1, p),
}


def least_value(name: str, arguments: Sequence[Real]) -> int:
    return int(arguments[0]) if name == "UniformInt" else 0


def mass(name: str, arguments: Sequence[Real], value: Real) -> mpfr:
    if name not in _MASSES:
        raise InputError(f"the reference has no masses for {name}")
    return mpfr(_MASSES[name](int(value), *arguments) if value == int(value) else 0)
