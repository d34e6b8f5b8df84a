"""Expressions as sums: what is linear in them, and what cancels from them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.programs.core.expressions import Expression, Variable, apply, is_constant, is_operation
from exactprob.programs.core.operators import Number, computed

_MOST_PARTS_MULTIPLIED_OUT = 400
_HIGHEST_POWER_MULTIPLIED_OUT = 16


class Linear(NamedTuple):
    """Σ factor·part + offset. No factor is 0, and each variable is a part at most once."""

    terms: tuple[tuple[Expression, Number], ...]
    offset: Number

    @property
    def expression(self) -> Expression:
        return apply("+", *(apply("*", part, factor) for part, factor in self.terms), self.offset)


def linear(expression: Expression) -> Linear:
    """An expression as a sum of multiples of parts that are neither sums nor multiples. Draws stay apart."""
    factors: dict[Expression, Number] = {}
    others: list[tuple[Expression, Number]] = []
    offset: Number = 0
    pending: list[tuple[Expression, Number]] = [(expression, 1)]
    while pending:
        part, factor = pending.pop()
        if isinstance(part, Variable):
            factors[part] = computed("+", factors[part], factor) if part in factors else factor
        elif is_constant(part) and not isinstance(part, str):
            offset = computed("+", offset, computed("*", part, factor))
        elif is_operation(part, "+"):
            pending += [(own, factor) for own in reversed(part.operands)]
        elif is_operation(part, "*") and is_constant(part.operands[-1]):
            pending.append((apply("*", *part.operands[:-1]), computed("*", factor, part.operands[-1])))
        else:
            others.append((part, factor))
    return Linear(tuple(term for term in (*factors.items(), *others) if term[1] != 0), offset)


def constant_value(expression: Expression, definitions: Mapping[str, Expression]) -> mpq | None:
    """The value of an expression without draws, if its variables cancel when it is multiplied out.

    `definitions` gives some variables in terms of others.
    """
    symbols: dict[Expression, Ratio] = {}
    visits = 0

    def expanded(part: Expression, depth: int) -> mpq | Ratio:
        nonlocal visits
        visits += 1
        if isinstance(part, (int, mpq, Ratio)):
            return part + mpq(0)
        if visits < _MOST_PARTS_MULTIPLIED_OUT and depth < 60:
            if isinstance(part, Variable) and part.name in definitions:
                return expanded(definitions[part.name], depth + 1)
            if is_operation(part, "+", "*"):
                parts = [expanded(own, depth + 1) for own in part.operands]
                return sum(parts) if part.operator == "+" else math.prod(parts)
            if is_operation(part, "/") and (divisor := expanded(part.operands[1], depth + 1)) != 0:
                return expanded(part.operands[0], depth + 1) / divisor
            if is_operation(part, "**") and part.operands[1] in range(_HIGHEST_POWER_MULTIPLIED_OUT):
                return expanded(part.operands[0], depth + 1) ** part.operands[1]
        return symbols.setdefault(part, parameter(f"#{len(symbols)}"))

    value = expanded(expression, 0)
    return value if isinstance(value, mpq) else None


def natural_sum(expression: Expression) -> tuple[tuple[tuple[str, int], ...], int] | None:
    """The variables, factors and offset of Σ factor·variable + offset, if those numbers are all natural."""
    terms, offset = linear(expression)
    named = [(part.name, k) for part, k in terms if isinstance(part, Variable) and isinstance(k, int) and k > 0]
    return (tuple(named), offset) if len(named) == len(terms) and isinstance(offset, int) and offset >= 0 else None


def saturated_difference(expression: Expression) -> tuple[Expression, int] | None:
    """The x and the natural k of max(x − k, 0)."""
    if not is_operation(expression, "max") or len(expression.operands) != 2 or 0 not in expression.operands:
        return None
    terms, offset = linear(expression.operands[expression.operands[0] == 0])
    return (Linear(terms, 0).expression, -offset) if isinstance(offset, int) and offset <= 0 else None
