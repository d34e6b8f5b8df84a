"""A term taken apart by how it depends on one symbol."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeGuard

from gmpy2 import mpq

from exactprob.exact.closed import special
from exactprob.exact.closed.forms import Form, Scalar, is_whole, symbols_of
from exactprob.exact.closed.normal import is_zero
from exactprob.exact.closed.ratios import Ratio, parameter
from exactprob.programs.integrals import terms
from exactprob.programs.integrals.algebra import (
    ONE,
    POINT,
    Coefficients,
    are_equal,
    coefficients,
    holds,
    is_rational,
    replaced,
)
from exactprob.programs.integrals.regions import Region
from exactprob.programs.integrals.signs import root_of, sign_in
from exactprob.programs.integrals.terms import Term

# None stands for an infinite limit.
Limit = Scalar | None

_HIGHEST_DEGREE = 3_000
_HIGHEST_DEGREE_OF_A_CURVE = 64
_MOST_COEFFICIENTS = 60_000
_FUNCTIONS = (special.Log, special.Erf, special.Erfc, special.Atan)


class NoClosedFormError(Exception):
    """No rule applies, or the result would be too long."""


class DivergenceError(Exception):
    """The integral of the term is infinite throughout the region."""


class UndecidedSignError(Exception):
    """The region must first be split by the sign of a value."""

    def __init__(self, value: Scalar) -> None:
        self.value = value


def function_in(base: Scalar) -> special.Function | None:
    """The logarithm, error function or arctangent that a base is."""
    if isinstance(base, Form) and len(base.terms) == 1:
        for atom in base.parts():
            if isinstance(atom, _FUNCTIONS) and base == atom.form():
                return atom
    return None


def is_natural(count: Scalar) -> TypeGuard[mpq]:
    return is_whole(count) and count >= 0


@dataclass
class Line:
    """|x − root|^power, where x − root has the sign `side`."""

    root: Scalar
    side: int
    power: Scalar


@dataclass
class Shape:
    """rest·Π factor^count·Π line·Π square^power·function^degree·exp(exponent), for x between two limits.

    The factors are polynomials in x. A line has a root at a limit, or a power that is not natural. A square is a
    positive quadratic without real roots.
    """

    symbol: str
    low: Limit
    high: Limit
    region: Region
    rest: Term = terms.UNIT
    factors: list[tuple[Scalar, int]] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    squares: list[tuple[Scalar, Scalar]] = field(default_factory=list)
    function: special.Function | None = None
    degree: int = 0
    exponent: Scalar = terms.ZERO

    @property
    def x(self) -> Ratio:
        return parameter(self.symbol)

    @property
    def is_polynomial(self) -> bool:
        """Apart from the function and the exponential."""
        return not self.squares and not self.singular_lines

    @property
    def singular_lines(self) -> list[Line]:
        return [line for line in self.lines if not is_natural(line.power)]

    def sign(self, value: Scalar) -> int:
        if (side := sign_in(value, self.region)) is None:
            raise UndecidedSignError(value)
        return side

    def require_positive(self, value: Scalar) -> None:
        """A condition of convergence."""
        if self.sign(value) <= 0:
            raise DivergenceError

    def line_at(self, limit: Limit) -> Line | None:
        return next((line for line in self.lines if are_equal(line.root, limit)), None)

    def power_at(self, limit: Limit) -> Scalar:
        return line.power if (line := self.line_at(limit)) else 0

    def distance(self, line: Line, point: Scalar | None = None) -> Scalar:
        return ((self.x if point is None else point) - line.root) * line.side

    def polynomial(self, without: Iterable[Line | None] = ()) -> Scalar:
        """The product of the factors and of the lines with natural powers, except some."""
        left_out = [id(line) for line in without]
        lines = (line for line in self.lines if id(line) not in left_out)
        parts = [*self.factors, *((self.distance(own), int(own.power)) for own in lines if is_natural(own.power))]
        if parts[1:] or parts[0][1] > 1:
            # A long expansion in the point cancels badly, where quadrature of the factors does not.
            is_curve = any(holds(own, POINT) for own in (self.low, self.high, *(base for base, _ in parts)))
            _check_length(parts, self.symbol, _HIGHEST_DEGREE_OF_A_CURVE if is_curve else _HIGHEST_DEGREE)
        return math.prod((_whole_power(base, count) for base, count in parts[1:]), start=parts[0][0])

    def about(self, start: Scalar, side: int, without: Iterable[Line | None] = ()) -> Coefficients:
        """That polynomial in u, where x = start + side·u."""
        polynomial = self.polynomial(without)
        if start or side < 0:
            polynomial = replaced(polynomial, self.symbol, start + side * self.x)
        return self.entries(polynomial)

    def entries(self, polynomial: Scalar) -> Coefficients:
        if (found := coefficients(polynomial, self.symbol)) is None:
            raise NoClosedFormError
        return found

    def times(self, value: Scalar, *factors: Term) -> list[Term]:
        """A multiple of what does not hold the symbol."""
        return terms.times(terms.product((self.rest, *factors)), value, self.region)

    def raised(self, base: Scalar, count: Scalar) -> Term:
        return terms.power(base, count, self.region)


def _whole_power(base: Scalar, count: int) -> Scalar:
    return math.prod([base] * count, start=ONE) if isinstance(base, Form) else base**count if count != 1 else base


def _check_length(parts: list[tuple[Scalar, int]], symbol: str, highest_degree: int) -> None:
    degrees: dict[str, int] = {}
    sparse = 1
    for base, count in parts:
        own = list(base.terms.values()) if isinstance(base, Form) else [base]
        ratios = [entry for entry in own if isinstance(entry, Ratio)]
        for name in symbols_of(base):
            highest = (int(r.numerator.degrees()[r.symbols.index(name)]) for r in ratios if name in r.symbols)
            degrees[name] = degrees.get(name, 0) + count * max(highest, default=0)
        length = len(own) - len(ratios) + sum(len(entry.numerator) for entry in ratios)
        if isinstance(base, Form) and count > 20:
            raise NoClosedFormError
        sparse *= math.comb(min(count, _MOST_COEFFICIENTS) + length - 1, length - 1) if length else 1
    dense = math.prod(degree + 1 for degree in degrees.values())
    if degrees.get(symbol, 0) > highest_degree or min(dense, sparse) > _MOST_COEFFICIENTS:
        raise NoClosedFormError


def shape_of(term: Term, symbol: str, low: Limit, high: Limit, region: Region) -> Shape:
    if any(holds(argument, symbol) for argument in term.gammas):
        raise NoClosedFormError
    shape = Shape(symbol, low, high, region, factors=[(term.front, 1)], exponent=term.exponent)
    kept = {base: count for base, count in term.powers.items() if not holds(base, symbol) and not holds(count, symbol)}
    shape.rest = Term(ONE, kept, term.gammas)
    quadratics = []
    for base, count in term.powers.items():
        if base in kept:
            continue
        if holds(count, symbol):
            if holds(base, symbol):
                raise NoClosedFormError
            shape.exponent += count * special.log(base)
        elif (function := function_in(base)) is not None and shape.function is None and is_natural(count):
            shape.function, shape.degree = function, int(count)
        elif len(entries := shape.entries(base)) == 2:
            _add_line(shape, base, entries, count)
        elif is_natural(count):
            shape.factors.append((base, int(count)))
        elif len(entries) == 3:
            quadratics.append((base, entries, count))
        else:
            raise NoClosedFormError
    for own in quadratics:
        _add_quadratic(shape, *own)
    if not holds(shape.exponent, symbol):
        shape.rest, shape.exponent = shape.rest * Term(exponent=shape.exponent), terms.ZERO
    _cancel_poles(shape)
    return shape


def _add_line(shape: Shape, base: Scalar, entries: Coefficients, count: Scalar) -> None:
    slope, root = entries[1], -entries[0] / entries[1]
    known = shape.line_at(root)
    if known is not None:
        side = known.side
    elif are_equal(root, shape.low) or are_equal(root, shape.high):
        side = 1 if are_equal(root, shape.low) else -1
    elif is_natural(count):
        shape.factors.append((base, int(count)))
        return
    else:
        side = shape.sign(slope) * (shape.sign(base) if is_whole(count) else 1)
    shape.rest *= shape.raised(slope * side, count)
    if known is None:
        shape.lines.append(Line(root, side, count))
    else:
        known.power += count


def _add_quadratic(shape: Shape, base: Scalar, entries: Coefficients, count: Scalar) -> None:
    c, b, a = entries
    gap, side = (b * b - 4 * a * c) / (4 * a * a), shape.sign(a)
    if shape.sign(gap) < 0:
        shape.rest *= shape.raised(side, count)
        shape.squares.append((base * side, count))
        return
    reach, turns = root_of(gap, shape.region), 1
    for root in (-b / (2 * a) - reach, -b / (2 * a) + reach):
        is_low, is_high = are_equal(root, shape.low), are_equal(root, shape.high)
        turn = 1 if is_low else -1 if is_high else shape.sign(shape.x - root)
        _add_line(shape, (shape.x - root) * turn, [-root * turn, ONE * turn], count)
        turns *= turn
    shape.rest *= shape.raised(a * turns, count)


def _cancel_poles(shape: Shape) -> None:
    """Move each zero of the factors at a pole into its line, so that a line's power is the order there."""
    for line in shape.singular_lines:
        if is_rational(line.power) and line.power > -1:
            continue
        if not is_rational(line.power) and sign_in(line.power + 1, shape.region) == 1:
            continue
        for index, (base, count) in enumerate(shape.factors):
            while holds(base, shape.symbol) and is_zero(replaced(base, shape.symbol, line.root)):
                moved = replaced(base, shape.symbol, line.root + line.side * shape.x) / shape.x
                if coefficients(moved, shape.symbol) is None:
                    raise NoClosedFormError
                base = replaced(moved, shape.symbol, shape.distance(line))
                line.power += count
            shape.factors[index] = base, count
