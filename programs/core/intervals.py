"""The type of an operation's value from those of its operands, and how a comparison narrows a type."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import assert_never

from gmpy2 import mpq

from exactprob.programs.core.operators import Operator
from exactprob.programs.core.supports import BOOLEAN, Atoms, End, Kind, Support

Interval = tuple[End, End]

# Ranges that double in a loop would otherwise cost more than the program.
_LONGEST_END_BITS = 4096
_LARGEST_END = 2**_LONGEST_END_BITS
_LARGEST_EXPONENT = 2_000
_EVERYTHING = (-math.inf, math.inf)


def floor(end: End) -> End:
    return end if isinstance(end, (int, float)) else int(end.numerator // end.denominator)


def ceiling(end: End) -> End:
    return -floor(-end)


def made(low: End, high: End, kind: Kind, is_whole: bool, atoms: Atoms = Atoms.ANY) -> Support:
    """A type with its ends kept short, and with its kind as low as whole ends allow."""
    if is_whole:
        low, high = ceiling(low), floor(high)
    else:
        low, high = (floor(low) if _is_long(low) else low), (ceiling(high) if _is_long(high) else high)
    if low < -_LARGEST_END or high > _LARGEST_END:
        low = -math.inf if low < -_LARGEST_END else min(low, _LARGEST_END)
        high = math.inf if high > _LARGEST_END else max(high, -_LARGEST_END)
    if is_whole and kind != Kind.FINITE:
        kind = Kind.COUNT if low == -math.inf or high == math.inf else Kind.FINITE
    return Support(low, high, kind, is_whole, atoms)


def _is_long(end: End) -> bool:
    return isinstance(end, mpq) and end.denominator.bit_length() > _LONGEST_END_BITS


def _plus(left: End, right: End) -> End:
    # Adding would turn the finite end into a float first.
    return left if isinstance(left, float) else right if isinstance(right, float) else left + right


def _times(left: End, right: End) -> End:
    if not left or not right:
        return 0
    if isinstance(left, float) or isinstance(right, float):
        return math.inf if (left > 0) == (right > 0) else -math.inf
    return left * right


def _product(left: Interval, right: Interval) -> Interval:
    corners = [_times(a, b) for a in left for b in right]
    return min(corners), max(corners)


def _inverse(own: Support) -> Interval:
    """Of 1/x, with 0 for 1/0."""
    if own.low == own.high == 0:
        return 0, 0
    if own.is_whole and own.low <= 0 <= own.high:
        return -(own.low < 0), int(own.high > 0)
    if own.low < 0 < own.high:
        return _EVERYTHING

    def inverted(end: End, side: float) -> End:
        return 0 if isinstance(end, float) else 1 / mpq(end) if end else side

    low, high = inverted(own.high, -math.inf), inverted(own.low, math.inf)
    return (low, high) if own.avoids_zero else (min(low, 0), max(high, 0))


def _absolute(own: Support) -> Interval:
    return max(own.low, -own.high, 0), max(-own.low, own.high)


def _raised(base: End, exponent: End, upward: bool) -> End:
    """A bound on base^exponent, where neither is negative."""
    if not exponent or base == 1:
        return 1
    exponent = ceiling(exponent) if upward == (base > 1) else floor(exponent)
    if isinstance(base, float):
        return base if exponent else 1
    if not base:
        return int(not exponent)
    if exponent > _LONGEST_END_BITS / max(base.numerator.bit_length(), base.denominator.bit_length()):
        return (math.inf if upward else 1) if base > 1 else int(upward)
    return base ** int(exponent)


def _power(base: Support, exponent: Support) -> Interval:
    if exponent.low < 0:
        reach = exponent._replace(low=0, high=max(-exponent.low, exponent.high))
        if exponent.high <= 0:
            reach = reach._replace(low=-exponent.high)
        positive = Support(*_power(base, reach), Kind.REAL, False, Atoms.NOT_ZERO if base.avoids_zero else Atoms.ANY)
        low, high = _inverse(positive)
        return (low, high) if exponent.high <= 0 else (min(low, positive.low), max(high, positive.high))
    corners = [(a, b) for a in _absolute(base) for b in (exponent.low, exponent.high)]
    low, high = min(_raised(a, b, False) for a, b in corners), max(_raised(a, b, True) for a, b in corners)
    is_even = exponent.low == exponent.high and exponent.is_whole and not exponent.low % 2
    return (low, high) if base.low >= 0 or is_even else (-high, high)


def _exponential(own: Support) -> Interval:
    """Between the powers of 2 and of 3."""

    def bound(end: End, upward: bool) -> End:
        whole = ceiling(end) if upward else floor(end)
        if abs(whole) > _LARGEST_EXPONENT:
            return (math.inf if upward else 1) if whole > 0 else int(upward)
        return mpq(3 if upward == (whole > 0) else 2) ** int(whole)

    return bound(own.low, False), bound(own.high, True)


def _logarithm(own: Support) -> Interval:
    """1 − 1/x ≤ log x ≤ x − 1."""
    low = 1 - 1 / mpq(own.low) if own.low > 0 else 0 if own.is_whole else -math.inf
    return low, own.high - 1 if own.low > 0 else max(own.high - 1, 0)


def _remainder(left: Support, right: Support) -> Interval:
    gap = int(left.is_whole and right.is_whole)
    low, high = min(right.low + gap, 0), max(right.high - gap, 0)
    return low, min(high, left.high) if left.low >= 0 else high


def _on_bits(operands: Sequence[Support], is_and: bool) -> Interval:
    naturals = [own.high for own in operands if own.low >= 0]
    if is_and and naturals:
        return 0, min(naturals)
    reach = max(_absolute(own)[1] for own in operands)
    top = reach if isinstance(reach, float) else 1 << int(ceiling(reach)).bit_length()
    return 0 if len(naturals) == len(operands) else -top, top - 1


def _nonzero(is_so: bool) -> Atoms:
    return Atoms.NOT_ZERO if is_so else Atoms.ANY


def _is_lone_diffuse(operands: Sequence[Support]) -> bool:
    """Whether one operand has no atoms, and the others have countably many values."""
    reals = [own for own in operands if own.kind == Kind.REAL]
    return len(reals) == 1 and reals[0].atoms == Atoms.NONE


def _sum(operands: Sequence[Support], kind: Kind, is_whole: bool) -> Support:
    low, high = operands[0][:2]
    for own in operands[1:]:
        low, high = _plus(low, own.low), _plus(high, own.high)
    if kind == Kind.REAL and _is_lone_diffuse(operands):
        return made(low, high, kind, False, Atoms.NONE)
    is_positive = not low and all(own.low >= 0 for own in operands) and any(own.avoids_zero for own in operands)
    return made(low, high, kind, is_whole, _nonzero(is_positive))


def _multiplicative(interval: Interval, operands: Sequence[Support], kind: Kind, is_whole: bool) -> Support:
    atoms = _nonzero(all(own.avoids_zero for own in operands))
    return made(*interval, kind, is_whole, Atoms.NONE if atoms != Atoms.ANY and _is_lone_diffuse(operands) else atoms)


def hull_of(supports: Iterable[Support]) -> Support:
    return functools.reduce(Support.hull, supports)


def support_of(operator: Operator, operands: Sequence[Support]) -> Support:
    first, last = operands[0], operands[-1]
    kind, is_whole = max(own.kind for own in operands), all(own.is_whole for own in operands)
    match operator:
        case "+":
            return _sum(operands, kind, is_whole)
        case "*":
            return _multiplicative(functools.reduce(_product, (own[:2] for own in operands)), operands, kind, is_whole)
        case "/":
            return _multiplicative(_product(first[:2], _inverse(last)), operands, kind, False)
        case "//":
            low, high = _product(first[:2], _inverse(last))
            return made(floor(low), floor(high), kind, True)
        case "%":
            return made(*_remainder(first, last), kind, is_whole)
        case "**":
            is_diffuse = first.atoms == Atoms.NONE and last.kind != Kind.REAL and last.avoids_zero and first.low >= 0
            is_nonzero = first.avoids_zero and (first.low >= 0 or last.is_whole)
            atoms = Atoms.NONE if is_diffuse else _nonzero(is_nonzero)
            return made(*_power(first, last), kind, is_whole and last.low >= 0, atoms)
        case "abs":
            return made(*_absolute(first), kind, is_whole, first.atoms)
        case "min" | "max":
            pick = min if operator == "min" else max
            low, high = pick(own.low for own in operands), pick(own.high for own in operands)
            return made(low, high, kind, is_whole, hull_of(operands).atoms)
        case "floor":
            return made(floor(first.low), floor(first.high), kind, True)
        case "exp":
            return made(*_exponential(first), kind, False, min(first.atoms, Atoms.NOT_ZERO))
        case "log":
            is_diffuse = first.atoms == Atoms.NONE and first.low >= 0
            return made(*_logarithm(first), kind, False, Atoms.NONE if is_diffuse else Atoms.ANY)
        case "&" | "|" | "^":
            return made(*_on_bits(operands, operator == "&"), kind, True)
        case "==" | "!=" | "<" | "<=" | "in" | "not" | "and" | "or":
            return BOOLEAN
        case "if" | "select":
            return hull_of(operands[1:])
        case _:
            assert_never(operator)


def clipped(own: Support, low: End, high: End) -> Support | None:
    """The part of a type in [low, high], or None if that has no weight."""
    if low <= own.low and own.high <= high:
        return own
    part = made(max(low, own.low), min(high, own.high), own.kind, own.is_whole, own.atoms)
    return None if part.high < part.low or (part.high == part.low and own.atoms == Atoms.NONE) else part


def without(own: Support, values: Iterable[End]) -> Support | None:
    excluded, (low, high) = set(values), own[:2]
    while own.is_whole and low in excluded:
        low += 1
    while own.is_whole and high in excluded:
        high -= 1
    if high < low or (low == high and low in excluded):
        return None
    atoms = min(own.atoms, Atoms.NOT_ZERO) if 0 in excluded and low <= 0 <= high else own.atoms
    return own._replace(low=low, high=high, atoms=atoms)


def related(own: Support, relation: str, other: Support) -> Support | None:
    """The values of a type that stand in a relation, such as `>=`, to some value of another."""
    if relation == "==":
        is_null = (own.atoms == Atoms.NONE and other.kind != Kind.REAL) or (own.avoids_zero and other[:2] == (0, 0))
        return None if is_null else clipped(own, other.low, other.high)
    if relation == "!=":
        return without(own, [other.low]) if other.low == other.high else own
    bound = other.low if ">" in relation else other.high
    part = clipped(own, bound, math.inf) if ">" in relation else clipped(own, -math.inf, bound)
    is_strict = "=" not in relation or (bound == 0 and other.avoids_zero)
    return without(part, [bound]) if part and is_strict and not isinstance(bound, float) else part
